"""Tells the gate which plain-HTTP documents are top-level pages.

Over HTTPS, `Sec-Fetch-Dest` says so. Over plain HTTP the browser sends no such header.
"""

from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, CDPSession, Error

from houseguest.browser.contract import Door
from houseguest.gate.contract import FRAME_MARKER


async def mark_documents(browser: Browser, door: Door) -> CDPSession:
    """Label documents for as long as the browser lives. Returns the browser-level session."""
    cdp = await browser.new_browser_cdp_session()

    async def label(event: dict[str, Any]) -> None:
        place = "top" if await _is_tab(cdp, event["frameId"]) else "child"
        headers = event["request"]["headers"] | {FRAME_MARKER: f"{door.marker_secret} {place}"}
        listed = [{"name": name, "value": value} for name, value in headers.items()]
        with suppress(Error):  # The tab may have closed meanwhile.
            await cdp.send(
                "Fetch.continueRequest", {"requestId": event["requestId"], "headers": listed}
            )

    cdp.on("Fetch.requestPaused", label)
    pattern = {"urlPattern": "http://*", "resourceType": "Document"}
    await cdp.send("Fetch.enable", {"patterns": [pattern]})
    return cdp


async def _is_tab(cdp: CDPSession, frame_id: str) -> bool:
    """A tab's main frame has the id of the tab's own target."""
    try:
        reply = await cdp.send("Target.getTargetInfo", {"targetId": frame_id})
    except Error:
        return False
    return bool(reply["targetInfo"]["type"] != "iframe")
