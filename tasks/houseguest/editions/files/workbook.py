"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from functools import partial
from itertools import islice
from typing import Any

from houseguest.editions.files.content import Content
from houseguest.editions.files.delimited import MAX_COLUMNS, too_wide
from houseguest.editions.files.place import Place
from houseguest.editions.files.sheets import Row, Sheet, is_comment, trimmed
from houseguest.errors import UserError

_LAST_ROW = 2**20
_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):\1(\d{1,7})"')
_NEVER_CALCULATED = re.compile(
    rb'<c r="[A-Z]+(\d+)"(?: s="\d+")?><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def workbook_sheets(content: Content, known: frozenset[str]) -> list[Sheet]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content.data), read_only=True, data_only=True)
        pages: list[Any] = book.worksheets
        with zipfile.ZipFile(io.BytesIO(content.data)) as archive:
            # The fast, read-only sheets tell of neither merged cells nor formulas.
            sources = [archive.read(page._worksheet_path) for page in pages]
    except Exception as error:  # openpyxl has no error class of its own for a damaged file.
        raise _damaged(content.name, error) from None
    sheets = []
    for page, xml in zip(pages, sources, strict=True):
        name = f"{content.name}, sheet {page.title!r}" if len(pages) > 1 else content.name
        _refuse_bare_formulas(xml, name)
        sheets.append(Sheet(name, partial(_rows, page, name, known, _merges(xml))))
    return sheets


def _refuse_bare_formulas(xml: bytes, name: str) -> None:
    if b"<f" in xml and (found := _NEVER_CALCULATED.search(xml)):
        raise Place(name, int(found[1])).error(
            "a formula has no saved result, so its cell would read as empty",
            "Open the workbook in a spreadsheet program and save it.",
        )


def _merges(xml: bytes) -> dict[int, list[tuple[int, int]]]:
    """By first row: the column and last row of each cell that is merged downwards."""
    from openpyxl.utils import column_index_from_string

    found = defaultdict(list)
    for column, first, last in _MERGED_DOWN.findall(xml):
        found[int(first)].append((column_index_from_string(column.decode()) - 1, int(last)))
    return dict(found)


def _rows(
    page: Any, name: str, known: frozenset[str], merges: dict[int, list[tuple[int, int]]]
) -> Iterator[Row]:
    carried: dict[int, tuple[int, str]] = {}
    for number, values in _filled_rows(page, name):
        if len(values) > MAX_COLUMNS and any(values[MAX_COLUMNS:]):
            raise too_wide(Place(name, number))
        cells = trimmed([_text(value) for value in values[:MAX_COLUMNS]])
        for at, last in merges.get(number, ()):
            carried[at] = last, "".join(cells[at : at + 1])
        for at, (last, text) in carried.items():
            if cells and text and number <= last:
                cells += [""] * (at + 1 - len(cells))
                cells[at] = text
        if cells and not is_comment(cells, known):
            yield number, cells


def _filled_rows(page: Any, name: str) -> Iterator[tuple[int, Sequence[object]]]:
    """Formatting alone can stretch a sheet to a million rows, or to 16,384 columns."""
    page.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    try:
        for number, values in enumerate(islice(page.iter_rows(values_only=True), _LAST_ROW), 1):
            if values and values.count(None) < len(values):
                yield number, values
    except Exception as error:
        raise _damaged(name, error) from None


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    return str(value).replace("_x000D_", "").replace("\r\n", "\n")


def _damaged(name: str, error: Exception) -> UserError:
    return Place(name).error(
        f"the workbook cannot be read ({error})", "Open it and save it again, as xlsx or CSV."
    )
