"""Acts on a page's controls by their numbers, with a real pointer and keyboard if there are any."""

from houseguest.agents.controls.failure import ActionFailed
from houseguest.agents.controls.forms import set_value, type_of
from houseguest.agents.controls.hands import Hands
from houseguest.agents.observations.reading import Reader
from houseguest.agents.scripts import script

_PICKERS = ("date", "time", "datetime-local", "month", "week", "color", "range")
_NOT_FOR_TEXT = ("select", "checkbox", "radio", "file", "button", "submit", "reset", "image")


class NumberedControls:
    def __init__(self, hands: Hands, reader: Reader, *, layout: bool) -> None:
        self._hands = hands
        self._reader = reader
        self._layout = layout

    async def click(self, number: int) -> None:
        _, element = await self._reader.control(number)
        if await element.evaluate("control => control.disabled"):
            raise ActionFailed(f"Control {number} is disabled.")
        reach = await element.evaluate(script("reach")) if self._layout else {}
        if cover := reach.get("cover"):
            raise ActionFailed(f"An overlay covers control {number} ({cover}). Close it first.")
        if reach.get("reachable"):
            await element.click(force=True, no_wait_after=True)
        else:  # A checkbox that is drawn by its label, for one, has no place for a pointer.
            await element.evaluate("control => control.click()")

    async def select(self, number: int, option: str) -> None:
        frame, element = await self._reader.control(number)
        if await type_of(element) != "select":
            raise ActionFailed(f"Control {number} is not a select. Click it to see its options.")
        await set_value(self._hands.guard, frame, element, option)

    async def type(self, number: int, text: str, *, submit: bool) -> None:
        frame, element = await self._reader.control(number)
        await self._hands.guard.check_element(element, frame)
        kind = await type_of(element)
        editable = "e => e.isContentEditable || ('value' in e && !e.disabled && !e.readOnly)"
        if kind in _NOT_FOR_TEXT or not await element.evaluate(editable):
            raise ActionFailed(f"Control {number} takes no text.")
        if not self._layout:
            await element.evaluate(script("set_value"), [text, submit])
            return
        await set_value(self._hands.guard, frame, element, text if kind in _PICKERS else "")
        keys = "" if kind in _PICKERS else text
        await self._hands.keyboard.type(keys + "\n" if submit and keys[-1:] != "\n" else keys)
