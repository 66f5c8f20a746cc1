"""Keeps the credentials of this process out of what is stored and logged."""

import os
import re

_SECRET_NAME = re.compile(r"(API_KEY|ACCESS_KEY|SECRET|TOKEN|PASSWORD)$")
_SHORTEST = 8


def scrub(text: str) -> str:
    """Replace the value of every credential in the environment, should a reply have echoed it."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST and _SECRET_NAME.search(name):
            text = text.replace(value, f"[{name}]")
    return text
