"""Rows of cells, whichever kind of file held them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Row = tuple[int, list[str]]
"""A line number and its trimmed cells, without the empty ones at the end. Never empty."""

HEADER_WITHIN = 50
"""How many rows may stand above a header."""


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Callable[[], Iterator[Row]]
    """Starts again from the top at each call. Leaves out empty rows and comments."""


def squashed(heading: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", heading.casefold()) or heading.strip()


def trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_comment(cells: list[str], known: frozenset[str]) -> bool:
    """`#` opens a comment, unless it is the heading of a column of row numbers."""
    if cells[0] == "#" and any(squashed(cell) in known for cell in cells[1:]):
        return False
    return cells[0].startswith("#")
