"""What a suite's model judge is shown. It names no agent, and page text stays quoted data."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from houseguest.suites.visits import Visits

if TYPE_CHECKING:
    from anthropic.types import TextBlockParam

_ALL_PAGES = 160_000
_ONE_PAGE = 20_000
_MOST_PAGES = 80


def as_content(evidence: Mapping[str, object]) -> "list[TextBlockParam]":
    """One JSON object, so that no answer or page can close a tag and speak as the harness."""
    return [{"type": "text", "text": json.dumps(evidence, ensure_ascii=False, indent=1)}]


def page_evidence(visits: Visits, cited: Sequence[str]) -> list[dict[str, object]]:
    """The pages that loaded. Cited ones come first, and the rest share the room that is left."""
    first = {page.url: page for url in cited if (page := visits.page_at(url))}
    rest = [page for page in visits.pages if page.url not in first]
    shown: list[dict[str, object]] = []
    room = _ALL_PAGES
    for pages in (list(first.values())[:_MOST_PAGES], rest[-_MOST_PAGES:]):
        share = min(_ONE_PAGE, room // max(len(pages), 1))
        for page in pages:
            text = page.text[:share]
            room -= len(text)
            cut = text != page.text
            shown.append({"url": page.url, "title": page.title, "text": text, "cut": cut})
    return shown
