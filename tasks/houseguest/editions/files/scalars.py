"""Unquoted values, kept as they were written until a field's type says what they are."""

import json
import math
from contextlib import suppress

import yaml


class Plain(str):
    """Text without quotes: `no`, `007` and `1.10` are words to one field and values to another."""

    __slots__ = ()

    @property
    def is_null(self) -> bool:
        return self in ("", "~", "null", "Null", "NULL")


def typed(value: object) -> object:
    """Ordinary JSON and YAML typing, for data whose fields have no declared types."""
    if isinstance(value, dict):
        return {str(key): typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if not isinstance(value, Plain):
        return value
    if is_blank(value):
        return None
    for read in (json.loads, yaml.safe_load):
        with suppress(ValueError, yaml.YAMLError):
            found = read(str(value))
            if isinstance(found, int) or (isinstance(found, float) and math.isfinite(found)):
                return found
    return str(value)


def is_nothing(value: object) -> bool:
    return value is None or (isinstance(value, Plain) and value.is_null)


def is_blank(value: object) -> bool:
    """Also true of NaN, which is how pandas writes an empty cell."""
    return is_nothing(value) or (isinstance(value, Plain) and value == "NaN")
