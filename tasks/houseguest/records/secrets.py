"""Keeps the credentials of this process out of what is stored, logged and started."""

import os
import re
from collections.abc import Mapping

_SECRET_NAME = re.compile(r"(API_KEY|ACCESS_KEY|ACCESS_KEY_ID|SECRET|TOKEN|PASSWORD)$")
_SHORTEST = 12
"""A shorter value may be an ordinary word, and replacing it would change answers and evidence."""


def secrets_in_environment() -> dict[str, str]:
    named = ((name, os.environ[name]) for name in os.environ if _SECRET_NAME.search(name))
    return {name: value for name, value in named if len(value) >= _SHORTEST}


def scrub(text: str) -> str:
    """Replace the value of every credential in the environment, should a reply have echoed it."""
    for name, value in secrets_in_environment().items():
        text = text.replace(value, f"[{name}]")
    return text


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if not _SECRET_NAME.search(name)}
