"""What can be wrong with the judge's model service, and whether waiting would mend it."""

import os
from typing import TYPE_CHECKING

from houseguest.editions.domains import origin_of
from houseguest.errors import UserError

if TYPE_CHECKING:
    from anthropic import APIError

_LONGEST_WAIT = 30.0


def fault_in_set_up(model: str) -> UserError | None:
    """What can be seen without a call."""
    key = os.environ.get("ANTHROPIC_API_KEY", "")
    if not model:
        return UserError(
            "Some checks need the model judge, and the edition has no `judge`.",
            "Add `judge: {model: claude-opus-5-6}` to the edition file, or give "
            "`houseguest judge` a --model.",
        )
    if not key.strip():
        return UserError(
            "Some checks need the model judge, and ANTHROPIC_API_KEY is not set.",
            "Set ANTHROPIC_API_KEY.",
        )
    if not (key.isascii() and key.isprintable()) or key != key.strip():
        return UserError(
            "ANTHROPIC_API_KEY holds white space or a character that no key has.",
            "Set it to the key alone.",
        )
    try:
        origin_of(os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com")
    except ValueError:
        return UserError("ANTHROPIC_BASE_URL is not an http or https URL.", "Correct or unset it.")
    return None


def is_about_model(body: object, name: str) -> bool:
    """Tells a missing model from a server that lacks the route."""
    error = body.get("error") if isinstance(body, dict) else None
    said = str(error.get("message", "")).lower() if isinstance(error, dict) else ""
    return "v1/models" not in said and (name.lower() in said or said.startswith("model"))


def refuses_schemas(error: "APIError") -> bool:
    about = any(word in error.message for word in ("output_config", "output format", "json_schema"))
    return about and getattr(error, "status_code", None) in (400, 422)


def wait_after(error: "APIError", back_off: float | None) -> float | None:
    """Seconds until the next try, or None if there should be none."""
    from anthropic import APIStatusError
    from anthropic.types.shared import EnforcedSpendLimitReachedError

    if back_off is None or not isinstance(error, APIStatusError):
        return back_off
    passing = error.status_code in (408, 409, 429) or error.status_code >= 500
    if not passing or isinstance(error, EnforcedSpendLimitReachedError):
        return None
    asked = error.response.headers.get("retry-after", "")
    wait = float(asked) if asked.isdecimal() else back_off
    return wait if wait <= _LONGEST_WAIT else None
