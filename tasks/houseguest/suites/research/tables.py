"""Finds a benchmark's rows in an answer, however its tables were laid out.

A strict Markdown parser would drop what models and people often write: tables in code fences,
with no rule under the header, pasted with tabs, or turned so that each entity is a column.
"""

import html
import re
from collections.abc import Iterator
from itertools import groupby, zip_longest

from houseguest.suites.research.benchmarks import Benchmark

Row = dict[str, str]
"""One entity's cells, by the benchmark's own column names."""

_Grid = list[list[str]]
_RULE = re.compile(r"[\s:=–—-]*")


def rows_in(benchmark: Benchmark, answer: str) -> list[Row]:
    """Tables with the same columns are stacked, and a table split by columns is joined."""
    names = {
        _folded(spelling): column.name
        for column in benchmark.columns
        for spelling in (column.name, *column.aliases)
    }
    rows: list[Row] = []
    for grid in _grids(answer):
        found = _read(grid, names)
        if not (found and _join(rows, found)):
            rows.extend(row for row in found if row not in rows)
    return rows


def plain(cell: str) -> str:
    """A cell's text without Markdown emphasis, escapes or outer quotes."""
    text = re.sub(r"<br\s*/?>", "; ", cell, flags=re.IGNORECASE)
    text = re.sub(r"\\(?=[^\w\s])|[*`]|(?<!\S)_+|(?<!_)_+(?!\S)", "", html.unescape(text))
    return " ".join(text.split()).strip('"“”')


def _grids(answer: str) -> Iterator[_Grid]:
    for is_table, lines in groupby(map(_cells, answer.splitlines()), lambda row: len(row) > 1):
        if is_table:
            yield [cells for cells in lines if not all(map(_RULE.fullmatch, cells))]


def _cells(line: str) -> list[str]:
    if re.match(r"\W*status\W*:", line, re.IGNORECASE):
        return []
    if "\t" in line.strip() and not line.lstrip().startswith("|"):
        return [cell.strip() for cell in line.split("\t")]
    inner = line.strip().removeprefix("|").removesuffix("|")
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", inner)]


def _read(grid: _Grid, names: dict[str, str]) -> list[Row]:
    def known(cells: list[str]) -> int:
        return len({names[name] for name in map(_folded, cells) if name in names})

    turned = [list(cells) for cells in zip_longest(*grid, fillvalue="")]
    if not grid or max(known(grid[0]), known(turned[0])) < 2:
        return []
    is_turned = known(turned[0]) > known(grid[0])
    header, *body = turned if is_turned else grid
    columns = [names.get(_folded(cell)) for cell in header]
    first = next(iter(names.values()))
    if is_turned and len(body) > 1 and first not in columns and columns[0] is None:
        columns[0] = first  # The entities' names head the columns.
    return [
        {name: cell for name, cell in zip_longest(columns, cells, fillvalue="") if name}
        for cells in body
        if cells != header
    ]


def _join(rows: list[Row], more: list[Row]) -> bool:
    """Add to the rows above, if `more` goes on about the same entities. Whether it did."""
    if len(rows) != len(more):
        return False
    shared = rows[0].keys() & more[0].keys()
    key = next((name for name in more[0] if name in shared), None)
    pairs = list(zip(rows, more, strict=True))
    if key and any(plain(row.get(key, "")) != plain(extra[key]) for row, extra in pairs):
        return False
    for row, extra in pairs:
        row.update(extra | row)
    return True


def _folded(name: str) -> str:
    without_remarks = re.sub(r"\([^()]*\)", "", plain(name))
    return re.sub(r"[\W_]", "", without_remarks.casefold()).removesuffix("s")
