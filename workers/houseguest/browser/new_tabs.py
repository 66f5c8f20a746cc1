"""Tells a tab that the agent's action opened from a popup that a page opened by itself."""

import asyncio

from playwright.async_api import Page


class NewTabs:
    """A tab reaches Playwright only once it has a page, long after its opener announced it."""

    def __init__(self) -> None:
        self._on_their_way = 0
        self._announced = False
        self._left = False
        self._newest: Page | None = None
        self._all_here = asyncio.Event()

    def announced(self, event: object) -> None:
        self._announced = True
        self._on_their_way += 1
        self._all_here.clear()

    def arrived(self, tab: Page) -> None:
        self._newest = tab
        self._on_their_way = max(0, self._on_their_way - 1)
        if not self._on_their_way:
            self._all_here.set()

    def page_changed(self) -> None:
        """Whatever opens from here on is the new page's doing."""
        self._left = True

    def forget(self) -> None:
        self._announced = self._left = False
        self._newest = None

    async def opened_by_action(self, patience: float) -> Page | None:
        """The tab that has opened since `forget`, if the active one stayed on its page."""
        if not self._announced or self._left:
            return None
        try:
            await asyncio.wait_for(self._all_here.wait(), patience)
        except TimeoutError:  # It was a download, or got no answer.
            self._on_their_way = 0
        newest = self._newest
        self.forget()
        return newest
