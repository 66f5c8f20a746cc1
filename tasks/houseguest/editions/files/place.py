"""Where in a file something was written."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches

from houseguest.errors import UserError

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Place:
    file: str
    line: int | None = None
    path: KeyPath = ()
    find_line: Callable[[KeyPath], int | None] | None = None
    """Looks a path up in a document. It is called only when there is something to report."""

    def at(self, *parts: str | int) -> "Place":
        return replace(self, path=(*self.path, *parts))

    def error(self, cause: str, fix: str) -> UserError:
        one_line = "".join(c if c.isprintable() else " " for c in cause[:1000])
        return UserError(f"{self}: {one_line.rstrip('.')}.", fix)

    def __str__(self) -> str:
        line = self.find_line(self.path) if self.find_line else self.line
        field = "".join(f"[{p}]" if isinstance(p, int) else f".{shown(p)[1:-1]}" for p in self.path)
        parts = (self.file, f"line {line}" if line else "", field.removeprefix("."))
        return ", ".join(part for part in parts if part)


def shown(value: object) -> str:
    """A user's value for a message: short, quoted, and without control characters."""
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    if value is None:
        return "nothing"
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    by_folded = {choice.casefold(): choice for choice in choices}
    found = get_close_matches(word[:100].casefold(), by_folded, n=1, cutoff=0.7)
    return by_folded[found[0]] if found else None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The fix for a word that is none of the choices."""
    listed = list(choices)
    if close := nearest(word, listed):
        return f"Did you mean `{close}`?"
    return f"Use one of: {', '.join(listed[:30])}{', ...' if len(listed) > 30 else '.'}"
