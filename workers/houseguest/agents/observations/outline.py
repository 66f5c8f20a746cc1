"""The first look at a page: all of a short one; of a long one, its outline and one part."""

import math
from collections import defaultdict

from houseguest.agents.observations.lines import shortened
from houseguest.agents.observations.parts import Parts

LOOK_CHARACTERS = 7000
_FIELDS_SHOWN = 6
_FEWER = "(Only some headings fit here. `find` reaches them all.)"


def look(parts: Parts, near: int | None = None) -> str:
    """`near` is a control that was just used, around which the page may have changed."""
    head = f"Title: {shortened(parts.title, 150)}\nURL: {shortened(parts.url, 400)}"
    whole = f"{head}\n\n{parts.text(1, parts.count) or '(The page has no text.)'}"
    if len(whole) <= LOOK_CHARACTERS:
        return whole
    cut = (
        f"This page is long, so it is cut into {parts.count} parts and only one is shown. "
        "Use `find` to search all of it, and `read` to get any part."
    )
    before = "\n\n".join(filter(None, [head, cut, _fields(parts)]))
    shown = parts.read(_opening_part(parts, near))
    outline = _outline(parts, LOOK_CHARACTERS - len(before) - len(shown) - 4)
    return "\n\n".join(filter(None, [before, outline, shown]))


def _opening_part(parts: Parts, near: int | None) -> int:
    numbered = list(zip(parts.part_of, parts.lines, strict=True))
    used = (n for n, line in numbered if near and any(c.number == near for c in line.controls))
    target = (n for n, line in numbered if line.target)
    title = (n for n, line in numbered if line.level == 1)
    return next(used, None) or next(target, None) or next(title, 1)


def _fields(parts: Parts) -> str:
    fields = [c for line in parts.lines for c in line.controls if c.role == "textbox"]
    if not fields:
        return ""
    more = len(fields) - _FIELDS_SHOWN
    rest = f' and {more} more (`find` "textbox")' if more > 0 else ""
    return f"Fields: {' '.join(map(str, fields[:_FIELDS_SHOWN]))}{rest}"


def _outline(parts: Parts, room: int) -> str:
    """Every heading if they fit; else without the lesser ones; else an even sample."""
    headings = [
        (part, line.level, shortened(line.text, 70))
        for part, line in zip(parts.part_of, parts.lines, strict=True)
        if line.level and line.text
    ]
    if not headings or len(text := _listed(headings)) <= room:
        return _listed(headings) if headings else ""
    room -= len(_FEWER) + 1
    while len(text) > room and len(headings) > 1:
        deepest = max(level for _, level, _ in headings)
        greater = [heading for heading in headings if heading[1] < deepest]
        headings = greater if len(greater) >= 10 else headings[:: math.ceil(len(text) / room)]
        text = _listed(headings)
    return f"{text}\n{_FEWER}"


def _listed(headings: list[tuple[int, int, str]]) -> str:
    by_part = defaultdict(list)
    for part, level, text in headings:
        by_part[part].append(f"{'#' * level} {text}")
    rows = (f"{part}: {' '.join(texts)}" for part, texts in by_part.items())
    return "\n".join(["Outline, by part:", *rows])
