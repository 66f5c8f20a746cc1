"""A closer look at a part of the viewport."""

import base64
from collections.abc import Sequence

from playwright.async_api import Page

from houseguest.agents.controls.failure import ActionFailed
from houseguest.agents.controls.pointer import viewport_of

_LARGEST_SCALE = 4


async def zoom(page: Page, region: Sequence[int]) -> bytes:
    """A JPEG of `[x0, y0, x1, y1]`, drawn anew at up to the viewport's size."""
    width, height = viewport_of(page)
    left, top, right, bottom = region if len(region) == 4 else (0, 0, 0, 0)
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        raise ActionFailed(f"A region is [x0, y0, x1, y1], inside the {width}x{height} viewport.")
    across, down = await page.evaluate("[visualViewport.pageLeft, visualViewport.pageTop]")
    clip = {"x": across + left, "y": down + top, "width": right - left, "height": bottom - top}
    scale = min(width / clip["width"], height / clip["height"], _LARGEST_SCALE)
    devtools = await page.context.new_cdp_session(page)
    try:
        shot = await devtools.send(
            "Page.captureScreenshot",
            {"format": "jpeg", "quality": 80, "clip": clip | {"scale": scale}},
        )
    finally:
        await devtools.detach()
    return base64.b64decode(shot["data"])
