"""Holds one cell of a research table against its column's rules."""

import re
from collections.abc import Iterator

from houseguest.suites.citations import urls_in
from houseguest.suites.research.benchmarks import Column, research_suite
from houseguest.suites.research.tables import plain
from houseguest.suites.words import count_words

_BLANK = re.compile(r"[\s.?…–—-]*")
_NO_VALUE = ("unknown", "n/a", "tbd")
_LONGEST = 1000


def is_blank(cell: str) -> bool:
    return bool(_BLANK.fullmatch(plain(cell)))


def opens_with(cell: str, word: str) -> bool:
    return bool(re.match(rf"\W*{re.escape(word)}(?!\w)", plain(cell), re.IGNORECASE))


def faults_of(column: Column, cell: str) -> Iterator[tuple[str, str]]:
    """Each broken rule's kind, and what is wrong, for a cell that is not blank."""
    text = plain(cell)
    if column.max_words and (words := _longest(column, text)) > column.max_words:
        yield "length", f"has {words} words, over the limit of {column.max_words}"
    if any(opens_with(cell, stand_in) for stand_in in column.otherwise):
        return
    if column.min_urls and (count := len(urls_in(cell))) < column.min_urls:
        yield "sources", f"gives {count} of the {column.min_urls} URLs that it needs"
    if wanted := _wanted(column, text[:_LONGEST]):
        yield "format", f'reads "{text[:60]}", and should be {wanted}'


def _wanted(column: Column, text: str) -> str | None:
    if column.otherwise and text.casefold() in _NO_VALUE:
        return f'"{column.otherwise[0]}"'
    form = research_suite().formats[column.format] if column.format else None
    if form and not re.match(form.pattern, text, re.IGNORECASE):
        return form.says
    if column.choices and not any(opens_with(_in_full(text), word) for word in column.choices):
        return f"one of {', '.join(column.choices)}"
    if column.items and not column.items[0] <= _entries(text) <= column.items[1]:
        return f"a list of {column.items[0]} to {column.items[1]}"
    if column.between and not _is_between(text, *column.between):
        return f"from {column.between[0]:g} to {column.between[1]:g}"
    return None


def _in_full(text: str) -> str:
    return re.sub(r"^med\b", "Medium", text, flags=re.IGNORECASE)


def _longest(column: Column, text: str) -> int:
    parts = re.split(r"[;•]|(?<!\S)\(?\d[.)]\s", text) if column.words_per_item else [text]
    return max(map(count_words, parts))


def _entries(text: str) -> int:
    parts = re.split(r"[,;]|\band\b", re.sub(r"\([^()]*\)", "", text))
    return sum(bool(part.strip()) for part in parts)


def _is_between(text: str, low: float, high: float) -> bool:
    number = re.search(r"\d+(\.\d+)?", text.replace(",", ""))
    return number is not None and low <= float(number[0]) <= high
