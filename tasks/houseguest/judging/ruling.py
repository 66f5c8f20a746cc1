"""What one check made of an attempt."""

from typing import Literal, NamedTuple


class Ruling(NamedTuple):
    finding: Literal["pass", "fail", "cannot_tell"]
    reason: str
    """A whole sentence, for a site's owner to read."""
    score: float | None = None


def ruled(holds: bool, if_so: str, if_not: str, score: float | None = None) -> Ruling:
    return Ruling("pass", if_so, score) if holds else Ruling("fail", if_not, score)
