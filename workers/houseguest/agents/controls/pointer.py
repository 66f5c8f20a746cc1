"""The pointer, in viewport pixels. It can paste and drop text, so it too asks the guard."""

from typing import Literal

from playwright.async_api import Page

from houseguest.agents.controls.failure import ActionFailed
from houseguest.agents.controls.guard import Guard, Point
from houseguest.browser.session import Session

Button = Literal["left", "middle", "right"]
Direction = Literal["up", "down", "left", "right"]

NOTCH = 100
"""The pixels in one notch of the wheel."""
CLICKS: dict[str, tuple[Button, int]] = {
    "left_click": ("left", 1),
    "right_click": ("right", 1),
    "middle_click": ("middle", 1),
    "double_click": ("left", 2),
    "triple_click": ("left", 3),
}
"""By the name that models give it, each click's button and count."""
_WAYS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


def viewport_of(page: Page) -> tuple[int, int]:
    size = page.viewport_size
    return (size["width"], size["height"]) if size else (1280, 800)


class Pointer:
    """Where a point is None, the action happens where the pointer already is."""

    def __init__(self, session: Session, guard: Guard) -> None:
        self.position: Point = (0, 0)
        self._session = session
        self._guard = guard
        self._pressed_at: Point | None = None

    async def move(self, point: Point | None) -> None:
        self.position = self._inside(point or self.position)
        await self._session.page.mouse.move(*self.position, steps=5 if self._pressed_at else 1)

    async def click(self, point: Point | None, button: Button = "left", count: int = 1) -> None:
        await self.move(point)
        page = self._session.page
        if button == "middle":  # On Linux it pastes the selection.
            await self._guard.check_point(page, self.position)
        await page.mouse.click(*self.position, button=button, click_count=count)

    async def down(self, point: Point | None = None) -> None:
        await self.move(point)
        await self._session.page.mouse.down()
        self._pressed_at = self.position

    async def up(self, point: Point | None = None) -> None:
        await self.move(point)
        page, start = self._session.page, self._pressed_at
        try:
            if start and start != self.position:
                await self._guard.check_point(page, self.position)
        except ActionFailed:
            await self.move(start)  # Whatever is being dragged goes back where it came from.
            raise
        finally:
            self._pressed_at = None
            await page.mouse.up()

    async def drag(self, start: Point, end: Point) -> None:
        await self._guard.check_point(self._session.page, self._inside(end))
        await self.down(start)
        await self.up(end)

    async def scroll(self, point: Point | None, direction: Direction, pixels: float) -> None:
        if pixels < 0:
            raise ActionFailed("The amount to scroll cannot be negative.")
        await self.move(point)
        across, down = _WAYS[direction]
        await self._session.page.mouse.wheel(across * pixels, down * pixels)

    def _inside(self, point: Point) -> Point:
        width, height = viewport_of(self._session.page)
        if not (0 <= point[0] < width and 0 <= point[1] < height):
            raise ActionFailed(f"{point} is outside the viewport, which is {width}x{height}.")
        return point
