"""Crawlee's PlaywrightCrawler, with isolated pages and its fingerprints off.

Arguments: BROWSER CONCURRENCY URL...
"""

import asyncio
import sys
from pathlib import Path

from crawlee import ConcurrencySettings, Request
from crawlee.crawlers import PlaywrightCrawler, PlaywrightCrawlingContext


async def main(program: str, concurrency: str, *urls: str) -> None:
    slots = int(concurrency)
    crawler = PlaywrightCrawler(
        headless=True,
        use_incognito_pages=True,
        fingerprint_generator=None,
        browser_launch_options={"executable_path": program, "chromium_sandbox": False},
        browser_new_context_options={
            "ignore_https_errors": True,
            "viewport": {"width": 1280, "height": 800},
        },
        concurrency_settings=ConcurrencySettings(
            min_concurrency=slots, desired_concurrency=slots, max_concurrency=slots
        ),
    )

    @crawler.router.default_handler
    async def read(context: PlaywrightCrawlingContext) -> None:
        assert await context.page.locator("#price").inner_text() == "$12.50"
        Path("final.jpg").write_bytes(await context.page.screenshot(type="jpeg", quality=60))

    requests = [Request.from_url(url, unique_key=str(n)) for n, url in enumerate(urls)]
    assert (await crawler.run(requests)).requests_finished == len(urls)


asyncio.run(main(*sys.argv[1:]))
