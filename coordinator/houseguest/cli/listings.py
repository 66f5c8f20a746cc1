"""How `tasks` and `sites` print: rows on stdout, notes on stderr."""

import shutil
import sys
from collections.abc import Iterable, Sequence

_WIDEST = 44


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(_plain(note), file=sys.stderr)


def print_columns(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned text. On a terminal a row is cut to one line; a pipe gets all of it."""
    lines = [header, *([_plain(cell) for cell in row] for row in rows)]
    widths = [min(_WIDEST, max(len(line[at]) for line in lines)) for at in range(len(header))]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    encoding = sys.stdout.encoding
    for line in lines:
        text = "  ".join(map(str.ljust, line, widths)).rstrip()
        text = text if len(text) <= room else text[: room - 3] + "..."
        print(text.encode(encoding, "replace").decode(encoding))


def _plain(cell: object) -> str:
    text = "-" if cell is None else str(cell)
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
