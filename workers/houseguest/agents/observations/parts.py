"""A page's lines, in numbered parts that are each small enough to show."""

from collections.abc import Iterator
from dataclasses import replace

from houseguest.agents.controls.failure import ActionFailed
from houseguest.agents.observations.lines import Line
from houseguest.agents.observations.reading import Reading

PART_CHARACTERS = 3000
MOST_PARTS_A_READ = 4


class Parts:
    def __init__(self, reading: Reading) -> None:
        self.url = reading.url
        self.title = reading.title
        self.lines = [piece for line in reading.lines for piece in _pieces(line)]
        self.part_of = list(_part_numbers(self.lines))
        """By line."""
        self.count = max(self.part_of, default=1)

    def text(self, first: int, last: int) -> str:
        numbered = zip(self.part_of, self.lines, strict=True)
        return "\n".join(line.shown for part, line in numbered if first <= part <= last)

    def read(self, first: int, last: int | None = None) -> str:
        if not 1 <= first <= self.count:
            raise ActionFailed(f"This page has parts 1 to {self.count}.")
        last = min(max(last or first, first), first + MOST_PARTS_A_READ - 1, self.count)
        after = f"(Part {last + 1} follows: `read` it for more.)"
        end = after if last < self.count else "(End of the page.)"
        return f"{span(first, last)} of {self.count}:\n{self.text(first, last)}\n{end}"


def span(first: int, last: int) -> str:
    return f"Part {first}" if first == last else f"Parts {first} to {last}"


def _part_numbers(lines: list[Line]) -> Iterator[int]:
    """A part ends when it is full, or before a heading once it is half full."""
    part, size = 1, 0
    for line in lines:
        full = size + len(line.shown) > PART_CHARACTERS
        if size and (full or (line.level and size > PART_CHARACTERS / 2)):
            part, size = part + 1, 0
        size += len(line.shown) + 1
        yield part


def _pieces(line: Line) -> Iterator[Line]:
    if len(line.shown) <= PART_CHARACTERS:
        yield line
        return
    start, most = 0, PART_CHARACTERS // 2
    while start < len(line.text):
        end = start + most
        if end < len(line.text):
            breaks = (line.text.rfind(mark, start + most // 2, end) for mark in ("\n", ". ", " "))
            end = next((at + 1 for at in breaks if at >= 0), end)
        piece = Line(line.text[start:end].strip(" "))
        yield piece if start else replace(piece, level=line.level, target=line.target)
        start = end
    yield from (Line("", [control]) for control in line.controls)
