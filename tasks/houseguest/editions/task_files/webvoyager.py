"""WebVoyager, whose reference answers are in a second file."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, RootModel

from houseguest.editions.files.content import read_content
from houseguest.editions.files.documents import MAX_DOCUMENT_BYTES, parse_document
from houseguest.editions.files.text import text_of
from houseguest.editions.files.validation import validated
from houseguest.editions.sources import source_of
from houseguest.editions.task_files.found import NO_GOLD_ANSWER, Item, Placed, Reading, criteria

ANSWERS_FILE = "reference_answer.json"

_GOLDEN = "The answer agrees with this reference answer: {}"
_POSSIBLE = "Other answers may be right, and the site may have changed. One that was accepted: {}"


class _Answer(BaseModel, defer_build=True):
    id: str
    type: str
    ans: str


class _SiteAnswers(BaseModel, defer_build=True):
    notice: str = ""
    answers: tuple[_Answer, ...]


def tasks(items: list[Item], reading: Reading) -> Iterator[Placed]:
    path = reading.answers or reading.path.with_name(ANSWERS_FILE)
    known = _criteria_by_id(path, reading) if reading.answers or path.is_file() else {}
    if without := sum(item.text("id") not in known for item in items):
        where = f"in {path.name}" if known else f"(no {ANSWERS_FILE} is beside the file)"
        reading.notes.append(f"Tasks judged without a reference answer {where}: {without:,}.")
    for item in items:
        fields: dict[str, object] = {
            "id": item.text("id"),
            "ask": item.text("ques"),
            "group": item.optional("web_name") or None,
            "check": criteria(known.get(item.text("id"), NO_GOLD_ANSWER)),
        }
        yield item.task(fields | item.starting_at("web"))


def _criteria_by_id(path: Path, reading: Reading) -> dict[str, str]:
    """The answers are notes for a reader, so even a golden one goes to the model judge."""
    content = read_content(path, MAX_DOCUMENT_BYTES)
    place, value = parse_document(text_of(content), content.name)
    sites = validated(RootModel[dict[str, _SiteAnswers]], value, place).root
    reading.sources.append(source_of(content, "tasks", "webvoyager-answers"))
    return {
        f"{name}--{answer.id}": _criteria(answer, site.notice.strip())
        for name, site in sites.items()
        for answer in site.answers
    }


def _criteria(answer: _Answer, notice: str) -> str:
    reference = (_GOLDEN if answer.type == "golden" else _POSSIBLE).format(answer.ans)
    lines = [NO_GOLD_ANSWER, reference, notice and f"The benchmark's note on this site: {notice}"]
    return "\n".join(filter(None, lines))
