"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from houseguest.editions.files.content import MB
from houseguest.editions.files.place import Place
from houseguest.editions.files.sheets import (
    HEADER_WITHIN,
    Row,
    Sheet,
    is_comment,
    squashed,
    trimmed,
)
from houseguest.errors import UserError

_DELIMITERS = "\t;,|"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.I)

MAX_COLUMNS = 1000
MAX_LINE = MB

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


def delimited_sheet(text: str, name: str, known: frozenset[str]) -> Sheet:
    """`known` holds the squashed names of expected columns, which settle the delimiter."""
    text = text.rstrip(",;\t \n")  # A spreadsheet's empty last rows say nothing of its delimiter.
    if declared := _DECLARED.match(text):
        delimiter, text = declared[1], text[declared.end() - 1 :]
    else:
        opening = "".join(islice(_lines(text.lstrip("\n")), 2000))
        delimiter = max(_DELIMITERS, key=lambda each: _fit(opening, each, known))
    return Sheet(name, lambda: _rows(text, name, delimiter, known), decimal_comma=delimiter == ";")


def _fit(text: str, delimiter: str, known: frozenset[str]) -> tuple[int, int, int]:
    sample: list[list[str]] = []
    with suppress(UserError):
        for _, cells in islice(_rows(text, "", delimiter, known), HEADER_WITHIN):
            sample.append(cells)
    headings = max((len(known & set(map(squashed, cells))) for cells in sample), default=0)
    widths = Counter(len(cells) for cells in sample if len(cells) > 1)
    left_over = sum(cells[-1][-1] in _DELIMITERS for cells in sample)
    return headings, max(widths.values(), default=0), -left_over


def _lines(text: str, start: int = 0) -> Iterator[str]:
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _rows(text: str, name: str, delimiter: str, known: frozenset[str]) -> Iterator[Row]:
    empty_rows, start, following = _empty_rows(delimiter), 0, 1
    while start < len(text):
        if not text[start].isalnum() and (gap := empty_rows.match(text, start)):
            start, following = gap.end(), following + text.count("\n", start, gap.end())
            continue
        end = text.find("\n", start) + 1 or len(text)
        line, number = text[start:end], following
        start, following = end, number + 1
        if len(line) > MAX_LINE:
            raise too_wide(Place(name, number))
        # Comments go first: a stray quote in one must not swallow the lines below it.
        if "#" in line and is_comment([cell.strip() for cell in line.split(delimiter)], known):
            continue
        if '"' in line:
            cells, more = _quoted_row(line, _lines(text, end), delimiter, Place(name, number))
            start, following = end + sum(map(len, more)), following + len(more)
        else:
            cells = line.split(delimiter)
        if len(cells := trimmed(cells)) > MAX_COLUMNS:
            raise too_wide(Place(name, number))
        if cells and not cells[0].startswith("# "):
            yield number, cells


def _empty_rows(delimiter: str) -> re.Pattern[str]:
    """Matches thousands at a time, so that a file of nothing else is soon refused."""
    gap = f" {re.escape(delimiter)}"
    empty_cell = rf'"\s*+"(?=[{gap}\n])[{gap}]*+'
    return re.compile(rf"(?:[{gap}]*+(?:{empty_cell}){{0,{MAX_COLUMNS}}}\n\n*+){{1,2000}}")


def too_wide(place: Place) -> UserError:
    return place.error(
        f"the row is over the limit of {MAX_COLUMNS:,} cells or {MAX_LINE // MB} MB",
        "Check that the file is a table, with one row a line.",
    )


def _quoted_row(
    first: str, rest: Iterator[str], delimiter: str, place: Place
) -> tuple[list[str], list[str]]:
    """The cells, and the lines of `rest` that they span."""
    taken = [first]

    def feed() -> Iterator[str]:
        yield first
        for line in rest:
            taken.append(line)
            yield line
        raise csv.Error

    try:
        cells = next(csv.reader(feed(), delimiter=delimiter, skipinitialspace=True))
        if len(taken) > 1:
            # Two stray quotes would otherwise join the rows between them into one cell.
            padded = (re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line) for line in taken)
            next(csv.reader(padded, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise place.error(
            "a cell opens with a double quote that is not closed",
            'Close the quote, and write a quote inside a cell twice ("").',
        ) from None
    return cells, taken[1:]
