"""Searches a whole page: for the phrase itself first, then for the lines most like it."""

import re
from bisect import bisect_right
from itertools import accumulate

from houseguest.agents.observations.lines import shortened
from houseguest.agents.observations.parts import Parts, span
from houseguest.agents.observations.ranking import ranked, words_of

_MOST_HITS = 8
_EXCERPT = 600
_ENOUGH = 200
"""A label's value is often on the next line, so a shorter hit is shown with what follows it."""
_PARTS_LISTED = 150

Hit = tuple[int, int]
"""A first and a last line."""


def find(parts: Parts, query: str) -> str:
    texts = [line.searchable for line in parts.lines]
    exact = _phrase_hits(query, texts)
    hits = exact or [(at, at) for at in ranked(query, texts)]
    if not hits:
        return f"Nothing on this page matches. It has {parts.count} part(s) to `read`."
    head = f"{len(hits)} match(es)." if exact else "No exact match. These are the nearest."
    shown = [_described(parts, hit, query) for hit in hits[:_MOST_HITS]]
    return "\n\n".join([head, *shown, _rest(parts, hits[_MOST_HITS:])])


def _phrase_hits(query: str, texts: list[str]) -> list[Hit]:
    """Whatever the case, the punctuation and the line breaks. Whole words are tried first."""
    words = words_of(query)
    if not words:
        return [(at, at) for at, text in enumerate(texts) if query.strip() in text]
    spaced = ["".join(f"{word} " for word in words_of(text)) for text in texts]
    joined = [text.replace(" ", "") for text in spaced]
    whole_words = _occurrences(rf"(?<!\S){re.escape(' '.join(words))}(?= )", spaced)
    return whole_words or _occurrences(re.escape("".join(words)), joined)


def _occurrences(pattern: str, texts: list[str]) -> list[Hit]:
    ends = list(accumulate(map(len, texts)))
    found = re.finditer(pattern, "".join(texts))
    hits = ((bisect_right(ends, at.start()), bisect_right(ends, at.end() - 1)) for at in found)
    return list(dict.fromkeys(hits))


def _described(parts: Parts, hit: Hit, query: str) -> str:
    first, last = hit
    headings = (line.text for line in parts.lines[first::-1] if line.level)
    under = f', under "{shortened(heading, 70)}"' if (heading := next(headings, "")) else ""
    text = _around("\n".join(line.shown for line in parts.lines[first : last + 1]), query)
    for line in parts.lines[last + 1 : last + 4]:
        if len(text) < _ENOUGH:
            text += f"\n{shortened(line.shown, _EXCERPT - _ENOUGH)}"
    return f"{span(parts.part_of[first], parts.part_of[last])}{under}:\n{text}"


def _around(text: str, query: str) -> str:
    if len(text) <= _EXCERPT:
        return text
    words = [re.escape(word) for word in words_of(query)] or [re.escape(query.strip())]
    patterns = [r"[\W_]*".join(words), *sorted(words, key=len, reverse=True)]
    found = next(filter(None, (re.search(pattern, text, re.I) for pattern in patterns)), None)
    start = max(0, min(found.start() - _EXCERPT // 4, len(text) - _EXCERPT)) if found else 0
    return ("…" if start else "") + shortened(text[start:], _EXCERPT)


def _rest(parts: Parts, hits: list[Hit]) -> str:
    if not hits:
        return "(`read` a part for all of its text.)"
    numbers = list(dict.fromkeys(parts.part_of[at] for hit in hits for at in hit))
    listed = ", ".join(map(str, numbers[:_PARTS_LISTED]))
    more = " and others" if len(numbers) > _PARTS_LISTED else ""
    return f"({len(hits)} more, in parts {listed}{more}. `read` a part, or `find` more words.)"
