"""An action that could not be done."""

from pydantic import ValidationError


class ActionFailed(Exception):
    """Told to the model in these words, and ends nothing."""


def problems_of(error: ValidationError) -> str:
    found = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    return f"Bad input. {'; '.join(found)}."
