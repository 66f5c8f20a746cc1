"""A page's text as lines. Controls follow their line's text, so that it can be quoted exactly."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

_LONGEST_NAME = 80
_OPTIONS_SHOWN = 25


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


@dataclass(frozen=True)
class Control:
    role: str
    name: str = ""
    number: int | None = None
    """None for an image, which is shown and cannot be acted on."""
    value: str = ""
    options: Sequence[str] = ()
    flags: Sequence[str] = ()

    def __str__(self) -> str:
        words = [str(self.number or ""), self.role, f'"{shortened(self.name, _LONGEST_NAME)}"']
        if self.value:
            words.append(f'= "{shortened(self.value, _LONGEST_NAME)}"')
        if self.options:
            words += ["of", " | ".join(shortened(o, 40) for o in self.options[:_OPTIONS_SHOWN])]
        if (more := len(self.options) - _OPTIONS_SHOWN) > 0:
            words.append(f'and {more} more (select "?" lists them)')
        return f"[{' '.join(filter(None, [*words, *self.flags]))}]"


@dataclass(frozen=True)
class Line:
    text: str
    controls: Sequence[Control] = ()
    level: int = 0
    """A heading's level."""
    target: bool = False
    """The URL's fragment points here."""

    @cached_property
    def shown(self) -> str:
        names = "".join(shortened(control.name, _LONGEST_NAME) for control in self.controls)
        only_controls = "".join(names.split()) == "".join(self.text.split())
        words = ["#" * self.level, "" if only_controls else self.text, *map(str, self.controls)]
        return " ".join(filter(None, words))

    @cached_property
    def searchable(self) -> str:
        """The text, and whatever its controls add to it."""
        unsaid = [
            " ".join([control.name, control.role, *control.options])
            for control in self.controls
            if control.role in ("textbox", "select") or control.name not in self.text
        ]
        return " ".join([self.text, *unsaid])
