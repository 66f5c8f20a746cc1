"""What can be wrong with the judge's model service, and whether waiting would mend it."""

from typing import TYPE_CHECKING

from houseguest.errors import UserError
from houseguest.model_access import fault_in_environment

if TYPE_CHECKING:
    from anthropic import APIError

_LONGEST_WAIT = 30.0


def fault_in_set_up(model: str) -> UserError | None:
    """What can be seen without a call."""
    if not model:
        return UserError(
            "Some checks need the model judge, and the edition has no `judge`.",
            "Add `judge: {model: claude-opus-5-6}` to the edition file, or give "
            "`houseguest judge` a --model.",
        )
    return fault_in_environment("The model judge")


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
