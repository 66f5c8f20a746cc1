"""A stock Playwright loop: a warm browser, and a new context for each URL.

Arguments: BROWSER CONCURRENCY URL...
"""

import asyncio
import sys
from collections.abc import Iterator
from pathlib import Path

from playwright.async_api import Browser, async_playwright


async def visit_each(browser: Browser, urls: Iterator[str]) -> None:
    for url in urls:
        context = await browser.new_context(
            ignore_https_errors=True, viewport={"width": 1280, "height": 800}
        )
        page = await context.new_page()
        await page.goto(url)
        assert await page.locator("#price").inner_text() == "$12.50"
        Path("final.jpg").write_bytes(await page.screenshot(type="jpeg", quality=60))
        await context.close()


async def main(program: str, concurrency: str, *urls: str) -> None:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program)
        waiting = iter(urls)
        await asyncio.gather(*(visit_each(browser, waiting) for _ in range(int(concurrency))))
        await browser.close()


asyncio.run(main(*sys.argv[1:]))
