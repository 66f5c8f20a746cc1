"""The Playwright driver for attaching to browsers that others started."""

import asyncio
from weakref import WeakKeyDictionary

from playwright.async_api import Playwright, async_playwright

_drivers: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Task[Playwright]] = (
    WeakKeyDictionary()
)


async def shared_playwright() -> Playwright:
    """One driver for this event loop, started on first use."""
    loop = asyncio.get_running_loop()
    if loop not in _drivers:
        _drivers[loop] = loop.create_task(async_playwright().start())
    try:
        return await asyncio.shield(_drivers[loop])
    except Exception:
        _drivers.pop(loop, None)
        raise


async def stop_shared_playwright() -> None:
    if starting := _drivers.pop(asyncio.get_running_loop(), None):
        await (await starting).stop()
