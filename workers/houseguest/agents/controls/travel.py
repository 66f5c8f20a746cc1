"""The address bar, and the buttons beside it."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from houseguest.agents.controls.failure import ActionFailed
from houseguest.browser.session import NAVIGATION_SECONDS, Session

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+([/?#]|$))", re.IGNORECASE)


async def travel(session: Session, where: str) -> None:
    """Go to a URL or a path, or `back`, `forward` or `reload`."""
    where = where.strip()
    if where.lower() in ("back", "forward", "reload"):
        await _through_history(session, where.lower())
    elif problem := await session.goto(_url_of(where, session.page.url)):
        raise ActionFailed(problem)


def _url_of(text: str, current: str) -> str:
    if not text:
        raise ActionFailed("Give a URL.")
    if text.startswith(("/", "#", "?", "./", "../")):
        with suppress(ValueError):
            return urljoin(current, text)
    return text if _SCHEME.match(text) else f"https://{text}"


async def _through_history(session: Session, way: str) -> None:
    page, before = session.page, session.page.url
    move = {"back": page.go_back, "forward": page.go_forward, "reload": page.reload}[way]
    response = await session.patiently(move(wait_until="commit", timeout=0), NAVIGATION_SECONDS)
    if way == "reload" or response is not None or page.url != before:
        return
    if way == "forward" or len(session.context.pages) == 1:
        raise ActionFailed(f"There is no page to go {way} to.")
    await page.close()  # A link opened this tab, so the way back is the tab before it.
