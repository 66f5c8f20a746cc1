"""The keyboard. Any key may move the focus, so the guard is asked before each one."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from houseguest.agents.controls.failure import ActionFailed
from houseguest.agents.controls.guard import Guard
from houseguest.agents.controls.keys import chord_of, may_enter_text
from houseguest.agents.controls.travel import travel
from houseguest.browser.session import Session

LONGEST_TEXT = 2000
MOST_PRESSES = 100
LONGEST_WAIT = 30
_SHORTCUTS = {
    ("Alt", "ArrowLeft"): "back",
    ("Alt", "ArrowRight"): "forward",
    ("Control", "r"): "reload",
    ("F5",): "reload",
}
"""These belong to the browser's window, which a headless browser does not have."""
_ADDRESS_BAR = {("Control", "l"), ("Control", "t"), ("Alt", "d"), ("F6",)}


async def pause(seconds: float) -> None:
    if not 0 <= seconds <= LONGEST_WAIT:
        raise ActionFailed(f"A duration is between 0 and {LONGEST_WAIT} seconds.")
    await asyncio.sleep(seconds)


class Keyboard:
    def __init__(self, session: Session, guard: Guard) -> None:
        self._session = session
        self._guard = guard

    async def type(self, text: str) -> None:
        if len(text) > LONGEST_TEXT:
            raise ActionFailed(f"At most {LONGEST_TEXT} characters can be typed at once.")
        for character in text.replace("\r\n", "\n"):
            if character in "\t\r\n":
                await self._press(["Tab" if character == "\t" else "Enter"])
            else:
                page = self._session.page
                await self._guard.check_focus(page)
                await page.keyboard.type(character)

    async def press(self, text: str, repeat: int = 1) -> None:
        """A key, a chord such as `ctrl+a`, or several of them with spaces between."""
        chords = [chord_of(chord) for chord in text.replace(" + ", "+").split() or [text]]
        if not 1 <= repeat * len(chords) <= MOST_PRESSES:
            raise ActionFailed(f"Press between 1 and {MOST_PRESSES} keys at once.")
        for chord in chords * repeat:
            await self._press(chord)

    async def hold(self, text: str, seconds: float) -> None:
        async with self.holding(chord_of(text)):
            await pause(seconds)

    async def clear(self) -> None:
        """Empty the field that is in focus."""
        await self.press("ctrl+a Delete")

    async def down(self, key: str) -> None:
        page = self._session.page
        if may_enter_text(key):
            await self._guard.check_focus(page)
        await page.keyboard.down(key)

    async def up(self, key: str) -> None:
        await self._session.page.keyboard.up(key)

    @asynccontextmanager
    async def holding(self, keys: Sequence[str]) -> AsyncIterator[None]:
        keyboard = self._session.page.keyboard
        async with AsyncExitStack() as held:
            for key in keys:
                await self.down(key)
                held.push_async_callback(keyboard.up, key)
            yield

    async def _press(self, chord: Sequence[str]) -> None:
        if tuple(chord) in _ADDRESS_BAR:  # Or the URL that follows would be typed into the page.
            raise ActionFailed("There is no address bar. Use `navigate`.")
        if way := _SHORTCUTS.get(tuple(chord)):
            await travel(self._session, way)
            return
        async with self.holding(chord):
            pass
        if "Enter" in chord:
            await self._session.settle()  # The next key is for the page that this one brings.
