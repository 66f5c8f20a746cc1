"""Excel workbooks."""

import io
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from functools import partial
from itertools import islice
from typing import Any

from houseguest.editions.files.content import Content
from houseguest.editions.files.place import Place
from houseguest.editions.files.sheets import Row, Sheet, is_comment, trimmed
from houseguest.errors import UserError

_LAST_ROW = 2**20


def workbook_sheets(content: Content, known: frozenset[str]) -> list[Sheet]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content.data), read_only=True, data_only=True)
    except Exception as error:  # openpyxl has no error class of its own for a damaged file
        raise _damaged(content.name, error) from None
    several = len(book.worksheets) > 1
    names = [
        f"{content.name}, sheet {s.title!r}" if several else content.name for s in book.worksheets
    ]
    return [
        Sheet(name, partial(_rows, sheet, name, known))
        for name, sheet in zip(names, book.worksheets, strict=True)
    ]


def _rows(sheet: Any, name: str, known: frozenset[str]) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    try:
        for number, values in enumerate(islice(sheet.iter_rows(values_only=True), _LAST_ROW), 1):
            cells = trimmed([_text(value) for value in values])
            if cells and not is_comment(cells, known):
                yield number, cells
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
