"""Sets the value of a form's element."""

from playwright.async_api import ElementHandle, Frame

from houseguest.agents.controls.failure import ActionFailed
from houseguest.agents.controls.guard import Guard
from houseguest.agents.scripts import script

_OPTIONS_LISTED = 3000


async def type_of(element: ElementHandle) -> str:
    """An input's type, or else the element's tag."""
    return str(await element.evaluate("e => e.localName === 'input' ? e.type : e.localName"))


async def set_value(guard: Guard, frame: Frame, element: ElementHandle, value: str) -> None:
    """Text for a field, an option's text or value for a select, true or false for a checkbox."""
    await guard.check_element(element, frame)
    kind = await type_of(element)
    if kind == "file":
        raise ActionFailed("Refused: a guest uploads no files.")
    if kind == "select":
        await _choose(element, value)
    elif kind in ("checkbox", "radio"):
        await _tick(element, value)
    else:
        await element.focus()
        await guard.check_focus(frame.page)  # The page may have handed the focus on.
        await element.fill(value)


async def _choose(select: ElementHandle, option: str) -> None:
    if (options := await select.evaluate(script("choose"), option)) is not None:
        listed = " | ".join(options)
        more = " … (the list is cut here)" if len(listed) > _OPTIONS_LISTED else ""
        raise ActionFailed(f"No such option. The options are: {listed[:_OPTIONS_LISTED]}{more}")


async def _tick(box: ElementHandle, value: str) -> None:
    if value.lower() not in ("true", "false"):
        raise ActionFailed("A checkbox or a radio button takes true or false.")
    await box.evaluate("(box, on) => box.checked === on || box.click()", value.lower() == "true")
