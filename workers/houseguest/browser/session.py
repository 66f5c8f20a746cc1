"""One episode's browser context: its tabs, its waiting, and the evidence taken from it."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from importlib.resources import files
from typing import Self, TypeVar
from urllib.parse import urldefrag

from playwright.async_api import BrowserContext, Error, Frame, Page

from houseguest.browser.contract import Evidence
from houseguest.browser.interruptions import MOST_TABS, Interruptions
from houseguest.browser.new_tabs import NewTabs
from houseguest.browser.reading import EPISODE_CHARACTERS, VisitedPages, read_tab
from houseguest.editions.domains import site_of
from houseguest.gate.contract import Gate
from houseguest.records.requests import Request
from houseguest.records.trace import PageText

T = TypeVar("T")

NAVIGATION_SECONDS = 30
LOAD_SECONDS = 10
"""How long a page may take from its DOM being ready to its `load` event."""
EVIDENCE_SECONDS = 15
_SETTLE_SECONDS = 2
_STILL_MS = 100
_TRIES = 4
"""A page may navigate under a script that is reading it, and then navigate again."""
_STILL = files("houseguest.browser").joinpath("scripts/still.js").read_text()


class Session:
    """Agents act on `page`, then call `settle`."""

    page: Page
    """The active tab. A tab that an action opens becomes the active one; a popup does not."""

    def __init__(self, context: BrowserContext, gate: Gate) -> None:
        self.context = context
        self._gate = gate
        self._tabs: list[Page] = []
        self._new_tabs = NewTabs()
        self._documents: dict[str, Request] = {}
        self._visited = VisitedPages()
        self._interruptions = Interruptions()
        self._crashed = False
        self._watcher: asyncio.Task[None] | None = None
        self._loaded = asyncio.Event()

    @classmethod
    async def attach(cls, context: BrowserContext, gate: Gate, *, watch: bool = False) -> Self:
        """With `watch`, evidence is taken unasked, for agents that never call `settle`."""
        session = cls(context, gate)
        context.set_default_timeout(LOAD_SECONDS * 1000)
        context.on("dialog", session._interruptions.dialog)
        context.on("page", session._opened)
        for page in context.pages or [await context.new_page()]:
            await session._opened(page)
        if watch:
            session._watcher = asyncio.create_task(session._watch())
            context.on("close", lambda _: session._stop_watching())
        return session

    @property
    def engine_version(self) -> str:
        return self.context.browser.version if self.context.browser else ""

    @property
    def alive(self) -> bool:
        browser = self.context.browser
        return not self._crashed and (browser is None or browser.is_connected())

    def take_notices(self) -> list[str]:
        return [*self._gate.take_notices(), *self._interruptions.take()]

    async def start(self, url: str) -> str | None:
        first = self.page
        if problem := await self._navigate(url):
            return problem
        await self._until_loaded()
        self.page = first
        await self._record()
        self._new_tabs.forget()
        return None

    async def goto(self, url: str) -> str | None:
        """Open a URL in the active tab. Returns what went wrong, in plain words, or None."""
        if not url.lower().startswith(("http://", "https://")):
            return "Only http and https URLs can be opened."
        problem = await self._navigate(url)
        self._new_tabs.page_changed()
        await self.settle()
        return problem

    async def settle(self) -> None:
        """Wait, within bounds, for whatever an action set off, then record what the tab shows."""
        if self.page.is_closed():
            await self._opened(await self.context.new_page())
        for _ in range(_TRIES):
            tab, url = self.page, self.page.url
            with suppress(Error, TimeoutError):
                await self.patiently(self._until_still(tab), NAVIGATION_SECONDS)
            opened = await self._new_tabs.opened_by_action(LOAD_SECONDS)
            if opened and opened in self._tabs:
                self.page = opened
                self._interruptions.note("A new tab opened, and is now the active one.")
            await self._until_loaded()
            if await self._record() and (self.page, self.page.url) == (tab, url):
                break
        self._new_tabs.forget()

    async def read(self) -> PageText:
        """What the active tab shows now. Raises Playwright's Error or TimeoutError."""
        tab = self.page
        title, text = await self.patiently(read_tab(tab), EVIDENCE_SECONDS)
        request = self._documents.get(urldefrag(tab.url).url)
        status, refused = (request.status, bool(request.refused)) if request else (None, False)
        return PageText(url=tab.url, title=title, text=text, status=status, refused=refused)

    async def screenshot(self) -> bytes:
        """A JPEG of the active tab's viewport."""
        return await self.page.screenshot(type="jpeg", quality=60, caret="initial")

    async def patiently(self, work: Awaitable[T], seconds: float) -> T:
        """Raises TimeoutError after `seconds`, not counting waits for another site's lease."""
        task = asyncio.ensure_future(work)
        try:
            while seconds > 0:
                if (await asyncio.wait([task], timeout=min(seconds, 1)))[0]:
                    return task.result()
                seconds -= 0 if self._gate.waiting else 1
            raise TimeoutError
        finally:
            task.cancel()

    async def evidence(self) -> Evidence:
        self._stop_watching()
        final, screenshot = None, None
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(EVIDENCE_SECONDS):
                final = await self._record()
                screenshot = await self.screenshot()
        notes = list(self._interruptions.notes)
        if final is None:
            self._crashed |= await self._frozen()
            notes.append("The final page could not be read; its last known text stands in.")
        if self._visited.overflowed:
            notes.append(f"Page text beyond {EPISODE_CHARACTERS:,} characters was not kept.")
        final = final or self._visited.latest(self.page.url)
        return Evidence(tuple(self._visited.pages), final, screenshot, tuple(notes))

    async def _frozen(self) -> bool:
        """A browser whose page merely hangs still answers. One that does not is our fault."""
        if browser := self.context.browser:
            try:
                async with asyncio.timeout(EVIDENCE_SECONDS):
                    await (await browser.new_browser_cdp_session()).detach()
            except (Error, TimeoutError):
                return True
        return False

    async def _navigate(self, url: str) -> str | None:
        going = self.page.goto(url, wait_until="domcontentloaded", timeout=0)
        try:
            await self.patiently(going, NAVIGATION_SECONDS)
        except TimeoutError:
            return f"The page did not arrive within {NAVIGATION_SECONDS} seconds."
        except Error as error:
            if "interrupted by another navigation" not in error.message:
                return error.message.splitlines()[0].removeprefix("Page.goto: ")
        return None

    async def _until_loaded(self) -> None:
        with suppress(Error, TimeoutError):
            await self.patiently(self.page.wait_for_load_state(timeout=0), LOAD_SECONDS)

    async def _until_still(self, tab: Page) -> None:
        """A pending navigation holds scripts back, so this also waits for one to arrive."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        while True:
            busy = self._gate.in_flight
            await tab.evaluate(_STILL, [_STILL_MS, _SETTLE_SECONDS * 500])
            late = time.monotonic() > deadline and not self._gate.waiting
            if late or not (busy or self._gate.in_flight):
                return

    async def _record(self) -> PageText | None:
        for _ in range(_TRIES):
            try:
                shown = await self.read()
            except TimeoutError:
                return None
            except Error:
                continue
            self._visited.add(shown)
            return shown
        return None

    async def _watch(self) -> None:
        while self.alive:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._loaded.wait(), 1)
            self._loaded.clear()
            await self._record()

    def _stop_watching(self) -> None:
        if self._watcher:
            self._watcher.cancel()

    async def _opened(self, page: Page) -> None:
        if page in self._tabs:
            return
        self._new_tabs.arrived(page)
        if len(self._tabs) >= MOST_TABS:
            await self._interruptions.surplus_tab(page)
            return
        if not self._tabs:
            self.page = page
        self._tabs.append(page)
        page.on("framenavigated", self._navigated)
        page.on("load", lambda _: self._loaded.set())
        page.on("download", self._interruptions.download)
        page.on("crash", self._crash)
        page.on("close", self._closed)
        self._navigated(page.main_frame)
        await self._new_tabs.listen_to(page)

    def _navigated(self, frame: Frame) -> None:
        if frame.parent_frame is not None or frame.url in ("", "about:blank"):
            return
        if request := self._gate.last_document():
            self._documents[request.url] = request
        if frame.page is self.page:
            self._new_tabs.page_changed()
        if self._watcher:
            self.page = frame.page
        self._report_sites()

    def _closed(self, page: Page) -> None:
        self._tabs.remove(page)
        if page is self.page and self._tabs:
            self.page = self._tabs[-1]
        self._report_sites()

    def _crash(self, page: Page) -> None:
        self._crashed = True

    def _report_sites(self) -> None:
        sites = set()
        for tab in self._tabs:
            with suppress(ValueError):
                if (url := tab.url.removeprefix("blob:")).startswith("http"):
                    sites.add(site_of(url))
        self._gate.tabs_show(frozenset(sites))
