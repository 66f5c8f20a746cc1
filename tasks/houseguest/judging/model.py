"""The judge's model, on the Anthropic SDK: one question in, one structured reply out.

The SDK is imported on first use, since most readers of this package never call a model.
"""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from pydantic import BaseModel

from houseguest.editions.prices import cost_of
from houseguest.editions.settings import Service, Settings
from houseguest.errors import UserError
from houseguest.judging.faults import fault_in_set_up, is_about_model, refuses_schemas, wait_after
from houseguest.judging.replies import JudgeUnavailable, usage_in, value_in
from houseguest.records.attempt import Usage
from houseguest.records.secrets import scrub

if TYPE_CHECKING:
    from anthropic.types import Message

__all__ = ["JudgeModel", "JudgeUnavailable", "ModelSlots", "Reply"]

M = TypeVar("M", bound=BaseModel)
ModelSlots = Callable[[Service], AbstractAsyncContextManager[object]]

MAX_TOKENS = 8192
BACK_OFF = (0.5, 2.0)
"""Seconds before each further try."""
_CALL_SECONDS = 180.0
_CHECK_SECONDS = 15.0


@dataclass(frozen=True)
class Reply(Generic[M]):
    value: M
    model: str
    """As the service named it."""
    usage: Usage
    cost_usd: float | None


class JudgeModel:
    """Holds no connection between calls, so it needs no closing and suits any event loop."""

    def __init__(self, settings: Settings, slots: ModelSlots | None = None) -> None:
        self._name = settings.judge.model if settings.judge else ""
        self._prices = settings.prices
        self._slots = slots
        self._takes_schemas = True

    async def check(self) -> None:
        """Refuse a set-up that can never work. A service that is merely down may come back."""
        if problem := fault_in_set_up(self._name):
            raise problem
        import anthropic

        try:
            async with anthropic.AsyncAnthropic(max_retries=0, timeout=_CHECK_SECONDS) as client:
                await client.models.retrieve(self._name)
        except anthropic.AuthenticationError:
            raise UserError(
                "The model service refused the judge's API key.",
                "Set ANTHROPIC_API_KEY to a valid key.",
            ) from None
        except anthropic.NotFoundError as error:
            if is_about_model(error.body, self._name):
                raise UserError(
                    f"The model service has no model named {self._name}.",
                    "Correct `judge.model` in the edition file, or --model.",
                ) from None
        except (anthropic.APIError, ValueError):
            return

    async def ask(
        self, system: str, content: Sequence[Mapping[str, Any]], schema: type[M]
    ) -> Reply[M]:
        """Raises JudgeUnavailable on an outage, or on a reply that does not fit the schema."""
        if problem := fault_in_set_up(self._name):
            raise JudgeUnavailable(problem.cause)
        message = await self._persist(system, content, schema)
        value, usage = value_in(message, schema), usage_in(message)
        model = message.model or self._name
        priced_as = self._name if self._name in self._prices else model
        return Reply(value, model, usage, cost_of(priced_as, usage, self._prices))

    async def _persist(
        self, system: str, content: Sequence[Mapping[str, Any]], schema: type[BaseModel]
    ) -> "Message":
        """The SDK's own retries would obey a `Retry-After` of any length."""
        import anthropic

        waits = iter(BACK_OFF)
        while True:
            enforced = self._takes_schemas
            try:
                async with self._slots("anthropic") if self._slots else nullcontext():
                    return await self._send(system, content, schema, enforced)
            except anthropic.APIError as error:
                if enforced and refuses_schemas(error):
                    self._takes_schemas = False
                elif (wait := wait_after(error, next(waits, None))) is not None:
                    await asyncio.sleep(wait)
                else:
                    said = scrub(error.message)[:300]
                    raise JudgeUnavailable(f"The model service failed: {said}") from None
            except ValueError:
                raise JudgeUnavailable("The model service's reply was not JSON.") from None

    async def _send(
        self,
        system: str,
        content: Sequence[Mapping[str, Any]],
        schema: type[BaseModel],
        enforced: bool,
    ) -> "Message":
        import anthropic

        shape = anthropic.transform_schema(schema)
        async with anthropic.AsyncAnthropic(max_retries=0, timeout=_CALL_SECONDS) as client:
            return await client.messages.create(
                model=self._name,
                max_tokens=MAX_TOKENS,
                # A compatible server may ignore `output_config`, so the prompt says it too.
                system=f"{system}\n\nReply in JSON, to this schema:\n{json.dumps(shape)}",
                messages=[{"role": "user", "content": cast(Any, list(content))}],
                output_config=(
                    {"format": {"type": "json_schema", "schema": shape}}
                    if enforced
                    else anthropic.omit
                ),
            )
