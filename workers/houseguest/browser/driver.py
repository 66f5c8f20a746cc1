"""The Playwright driver for attaching to browsers that others started."""

import asyncio
from contextlib import suppress
from weakref import WeakKeyDictionary

from playwright.async_api import Playwright, async_playwright

_ANSWER_SECONDS = 30
_drivers: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Task[Playwright]] = (
    WeakKeyDictionary()
)


async def shared_playwright() -> Playwright:
    """One driver for this event loop, started on first use and again if it has died."""
    loop = asyncio.get_running_loop()
    known = _drivers.get(loop)
    if (known is None or not await _answers(known)) and _drivers.get(loop) is known:
        _drivers[loop] = loop.create_task(async_playwright().start())
    return await asyncio.shield(_drivers[loop])


async def stop_shared_playwright() -> None:
    if starting := _drivers.pop(asyncio.get_running_loop(), None):
        with suppress(Exception):
            await (await starting).stop()


async def _answers(starting: asyncio.Task[Playwright]) -> bool:
    """A request context is the cheapest thing that a driver can be asked for. It sends nothing."""
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            await (await (await asyncio.shield(starting)).request.new_context()).dispose()
    except Exception:
        return False
    return True
