"""Rows of cells, whichever kind of file held them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from unicodedata import normalize

Row = tuple[int, list[str]]
"""A line number and its trimmed cells, without the empty ones at the end. Never empty."""

HEADER_WITHIN = 50
"""How many rows may stand above a header."""

_ERROR_VALUES = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#ERROR!")


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Callable[[], Iterator[Row]]
    """Starts again from the top at each call. Leaves out empty rows and comments."""
    decimal_comma: bool = False
    """Whether it may come from where 1.200 is twelve hundred, as a file with semicolons does."""


def squashed(heading: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", normalize("NFKC", heading).casefold()) or heading.strip()


def trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_comment(cells: list[str], known: frozenset[str]) -> bool:
    """`#` opens a comment, but for the heading of row numbers and a failed formula."""
    if cells[0] == "#" and any(squashed(cell) in known for cell in cells[1:]):
        return False
    return cells[0].startswith("#") and cells[0] not in _ERROR_VALUES
