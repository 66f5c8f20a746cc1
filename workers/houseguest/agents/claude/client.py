"""The Messages API, through the SDK: one reply, or the reason that there is none."""

import asyncio
import os
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, cast

import anthropic
from anthropic.types import MessageParam, TextBlockParam, ToolUnionParam
from pydantic import ValidationError

from houseguest.agents.claude.reply import Reply
from houseguest.agents.claude.surface import Block
from houseguest.agents.contract import AgentFailed
from houseguest.agents.retries import ServiceTrouble, is_passing, with_retries
from houseguest.editions.agents import AgentSpec
from houseguest.editions.settings import Settings
from houseguest.errors import UserError

MAX_TOKENS = 8192
_CHECK_SECONDS = 20
_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL")
# The API gives these two no error code, so its words, and llama.cpp's, are all there is.
_FULL_CONTEXT = re.compile(r"prompt is too long|context[ _](window|size|limit|length)", re.I)
_FILTERED = re.compile(r"content filtering", re.I)


async def ask(
    spec: AgentSpec, system: Block, messages: Sequence[Block], tools: Sequence[ToolUnionParam]
) -> Reply:
    """One try. Raises ServiceTrouble, or AgentFailed for what the agent brought on itself."""
    client = _shared_client(asyncio.get_running_loop(), *map(os.environ.get, _VARIABLES))
    max_tokens = spec.max_tokens or MAX_TOKENS
    try:
        response = await client.messages.with_raw_response.create(
            model=spec.model or "",
            max_tokens=max_tokens,
            system=[cast(TextBlockParam, system)],
            messages=cast(Sequence[MessageParam], messages),
            tools=tools or anthropic.omit,
            timeout=anthropic.Timeout(max(300, max_tokens / 30), connect=10),
        )
        return Reply.model_validate_json(response.http_response.content)
    except ValidationError:
        raise ServiceTrouble("The model service's reply was not a message.") from None
    except anthropic.APIError as error:
        raise _agents_own(error) or _trouble(error) from None


async def check_model(spec: AgentSpec, settings: Settings) -> None:
    """Raise UserError for a missing or wrong key or model, and HarnessFault for an outage."""
    _check_environment(spec)
    async with anthropic.AsyncAnthropic(max_retries=0, timeout=_CHECK_SECONDS) as client:
        await with_retries(lambda: _check(client, spec))


@lru_cache(maxsize=8)
def _shared_client(*loop_and_environment: object) -> anthropic.AsyncAnthropic:
    """A client costs a TLS context, and its connections belong to one event loop."""
    return anthropic.AsyncAnthropic(max_retries=0)


def _check_environment(spec: AgentSpec) -> None:
    key = os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN")
    if not key:
        raise UserError(
            f"Agent {spec.id} needs a key for {spec.model}, and ANTHROPIC_API_KEY is not set.",
            "Set ANTHROPIC_API_KEY on every node. For a local server, any value will do.",
        )
    if not re.fullmatch(r"[!-~]+", key):
        raise UserError(
            f"Agent {spec.id}: ANTHROPIC_API_KEY holds a space, a line break or an odd character.",
            "Set it to the key alone.",
        )
    if not re.match(r"https?://[^/]", os.environ.get("ANTHROPIC_BASE_URL", "https://default")):
        raise UserError(
            f"Agent {spec.id}: ANTHROPIC_BASE_URL is not an http or https URL.",
            "Unset it, or set it to the server's address, such as http://127.0.0.1:8080.",
        )


async def _check(client: anthropic.AsyncAnthropic, spec: AgentSpec) -> None:
    try:
        if await _in_doubt(client, spec.model or ""):
            await client.messages.with_raw_response.create(
                model=spec.model or "", max_tokens=1, messages=[{"role": "user", "content": "Hi"}]
            )
    except (anthropic.AuthenticationError, anthropic.PermissionDeniedError) as error:
        raise UserError(
            f"Agent {spec.id}: the key was refused. {_trouble(error)}",
            f"Set ANTHROPIC_API_KEY to a key that may use {spec.model}.",
        ) from None
    except anthropic.NotFoundError:
        raise UserError(
            f"Agent {spec.id}: `model` is {spec.model!r}, and the service has no such model.",
            "Correct the name, or ANTHROPIC_BASE_URL if you meant another service.",
        ) from None
    except anthropic.APIError as error:
        raise _trouble(error) from None


async def _in_doubt(client: anthropic.AsyncAnthropic, model: str) -> bool:
    """Look the model up, for free. Many servers that speak the Messages API have no such route."""
    try:
        await client.models.with_raw_response.retrieve(model)
    except anthropic.APIStatusError as error:
        if error.status_code == 401 or (is_passing(error.status_code) and error.status_code != 501):
            raise
        # Only a refusal in the API's own form may be about the model or the key.
        body: Any = error.body
        in_form = isinstance(body, dict) and body.get("type") == "error"
        return error.status_code == 403 or (in_form and error.status_code == 404)
    return False


def _agents_own(error: anthropic.APIError) -> AgentFailed | None:
    if not isinstance(error, anthropic.APIStatusError) or error.status_code not in (400, 413):
        return None
    if error.status_code == 413 or _FULL_CONTEXT.search(error.message):
        return AgentFailed("The conversation outgrew the model's context.")
    return AgentFailed("The model refused the task.") if _FILTERED.search(error.message) else None


def _trouble(error: anthropic.APIError) -> ServiceTrouble:
    if not isinstance(error, anthropic.APIStatusError):
        what = "timed out" if isinstance(error, anthropic.APITimeoutError) else "cannot be reached"
        return ServiceTrouble(f"The model service {what}.")
    reason = f"The model service answered {error.status_code}: {error.api_message or error.message}"
    headers = error.response.headers
    if "spend_limit" in (error.error_code or "") or headers.get("x-should-retry") == "false":
        return ServiceTrouble(reason, passing=False)
    return ServiceTrouble.of_status(reason, error.status_code, headers)
