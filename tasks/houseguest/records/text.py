"""Makes text from pages, models and agents safe to store."""

from typing import Any, TypeVar

from houseguest.records.record import Record
from houseguest.records.secrets import secrets_in_environment

R = TypeVar("R", bound=Record)


def well_formed(text: str) -> str:
    """Without lone surrogates, which JavaScript and JSON allow and UTF-8 does not."""
    return text.encode(errors="replace").decode()


def storable(record: R) -> R:
    """The record with well-formed text, and without this process's credentials."""
    secrets = secrets_in_environment()

    def clean(value: Any) -> Any:
        if isinstance(value, str):
            for name, secret in secrets.items():
                value = value.replace(secret, f"[{name}]")
            return well_formed(value)
        if isinstance(value, dict):
            return {well_formed(key): clean(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [clean(item) for item in value]
        return value

    fields = record.model_dump()
    # An episode's name is the operator's own text, and is the key to everything else.
    return record.model_validate(
        {name: value if name == "episode" else clean(value) for name, value in fields.items()}
    )
