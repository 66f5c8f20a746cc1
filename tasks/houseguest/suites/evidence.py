"""What a suite's model judge is shown. It names no agent, and others' text stays data."""

from collections.abc import Mapping, Sequence

from houseguest.judging.blinding import Blindfold
from houseguest.judging.fences import cut, fenced
from houseguest.judging.passages import shortened
from houseguest.suites.visits import Visits

_PAGE_CHARACTERS = 160_000
_ANSWER_CHARACTERS = 60_000
_MOST_PAGES = 100


def evidence(
    ask: str, answer: str, cited: Sequence[str], visits: Visits, facts: Mapping[str, str]
) -> list[dict[str, object]]:
    """The pages, cited ones first, then the answer, `facts` by tag, and last of all the task."""
    first = [page for url in cited if (page := visits.page_at(url))]
    pages = list(dict.fromkeys([*first, *reversed(visits.pages)]))[:_MOST_PAGES]
    subject_matter = " ".join([ask, *(f"{page.title} {page.text}" for page in pages)])
    # With no pages to go by, a maker's name could be a finding, such as "Google Cloud".
    shown = Blindfold([]).cover(answer, subject_matter if visits.known else answer)
    parts = [
        *(
            fenced("visited_page", page.text, url=cut(page.url, 300), title=cut(page.title, 150))
            for page in shortened(pages, answer, ask, _PAGE_CHARACTERS)
        ),
        fenced("answer", cut(shown, _ANSWER_CHARACTERS)),
        *(fenced(tag, cut(text, _ANSWER_CHARACTERS)) for tag, text in facts.items()),
        fenced("task", ask),
    ]
    return [{"type": "text", "text": "\n\n".join(parts)}]
