"""Reads a structured value out of a model's reply, or says why there is none."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, ValidationError

from houseguest.records.attempt import Usage

if TYPE_CHECKING:
    from anthropic.types import Message

M = TypeVar("M", bound=BaseModel)

_FINISHED = (None, "end_turn", "stop_sequence", "tool_use")
_MOST_BRACES = 200


class JudgeUnavailable(Exception):
    """The model gave no usable reply. The episode stays `unjudged`, and counts against no one."""


def value_in(message: "Message", schema: type[M]) -> M:
    """The one value in the reply, whether it came as JSON, as JSON amid prose, or as a tool call.

    Two that differ make the reply unreadable: one of them may be quoted from a page.
    """
    blocks = getattr(message, "content", None)
    if not isinstance(blocks, list) or not all(hasattr(block, "type") for block in blocks):
        raise JudgeUnavailable("The model service's reply was not a message.")
    if message.stop_reason not in _FINISHED:
        raise JudgeUnavailable(f"The judge stopped before its verdict ({message.stop_reason}).")
    values: list[M] = []
    for candidate in _candidates(message):
        with suppress(ValidationError):
            values.append(schema.model_validate(candidate))
    if not values or any(value != values[0] for value in values):
        raise JudgeUnavailable("The judge's reply held no single readable verdict.")
    return values[0]


def usage_in(message: "Message") -> Usage:
    def count(name: str) -> int:
        return getattr(message.usage, name, None) or 0

    return Usage(
        input_tokens=count("input_tokens"),
        output_tokens=count("output_tokens"),
        cache_read_tokens=count("cache_read_input_tokens"),
        cache_write_tokens=count("cache_creation_input_tokens"),
    )


def _candidates(message: "Message") -> Iterator[object]:
    yield from (block.input for block in message.content if block.type == "tool_use")
    yield from _objects("".join(b.text or "" for b in message.content if b.type == "text"))


def _objects(text: str) -> Iterator[object]:
    decoder, start = json.JSONDecoder(strict=False), 0
    for _ in range(_MOST_BRACES):
        if (start := text.find("{", start)) < 0:
            return
        try:
            value, start = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            start += 1
        else:
            yield value
