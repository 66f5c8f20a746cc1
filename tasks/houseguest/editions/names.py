"""The rules for names that end up in store keys, file names and metric labels."""

import re
from typing import Annotated

from pydantic import AfterValidator


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise ValueError(
            f"{name!r} is not a usable name: use up to 100 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit"
        )
    return name


def checked_id(text: str) -> str:
    visible = text.replace("\u200c", "").replace("\u200d", "")  # Persian, for one, needs joiners.
    if not visible.strip() or len(text) > 200 or not visible.isprintable():
        raise ValueError(f"{text[:40]!r} is not a usable id: use 1 to 200 printable characters")
    return text


Name = Annotated[str, AfterValidator(checked_name)]
Id = Annotated[str, AfterValidator(checked_id)]
