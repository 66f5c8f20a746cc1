"""Sets aside what does not change an answer's meaning: marks, quotes, case and spacing.

Every pattern here runs in linear time, because an answer may be of any size.
"""

import re
import unicodedata

_ANSWER_LINE = re.compile(r"^[ \t>#*_`-]{0,20}answer[*_`]{0,3}:(?:\*\*(?=\s))?\s*(.*)", re.I | re.M)
_MARKS = (
    re.compile(r"\[([^\[\]]+)\]\([^()\[\s]*\)"),
    re.compile(r"(?<![\w*])\*{1,3}([^*\s][^*]*)\*{1,3}"),
    re.compile(r"(?<!\w)_{1,3}([^_\s][^_]*)_{1,3}(?!\w)"),
    re.compile(r"`{1,3}([^`]+)`{1,3}"),
    re.compile(r"^#{1,6} (.+)"),
)
_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛‹›′", "'")
    | dict.fromkeys("“”„‟«»″", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
    | {"…": "..."}
)
_GIVING_UP = re.compile(r"(none|n/a|unknown|not found|could not|unable|blocked)\b")
_SHOWN = 120


def plain(text: str) -> str:
    """With straight quotes and dashes, and single spaces."""
    return " ".join(text.translate(_PLAIN).split())


def fold(text: str) -> str:
    """The form in which two texts are compared."""
    return plain(unicodedata.normalize("NFKC", plain(text))).casefold()


def tidy(text: str) -> str:
    """Without Markdown marks, outer quotes or trailing dots, unless nothing else is there."""
    bare = text = plain(text)
    for marks in _MARKS:
        bare = marks.sub(r"\1", bare)
    return bare.lstrip("\"' ").rstrip("\"'. ") or text


def final_answer(text: str) -> str:
    """The last `ANSWER:` line of a text that has one, else all of it."""
    lines: list[str] = _ANSWER_LINE.findall(text)
    return lines[-1] if lines else text


def gives_up(answer: str) -> str | None:
    """The words with which an answer says that it is none."""
    found = _GIVING_UP.match(fold(answer[:40]))
    return found[0] if found else None


def quoted(text: str) -> str:
    """A short excerpt for a reason."""
    text = " ".join(text[: _SHOWN * 4].split())
    return f"“{text[:_SHOWN]}…”" if len(text) > _SHOWN else f"“{text}”"
