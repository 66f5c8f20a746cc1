"""Tools of our own: a model class is a tool's input, and its docstring is what Claude reads."""

import inspect
from collections.abc import Sequence
from functools import cache
from typing import TypeVar

from anthropic.types import ToolParam
from pydantic import BaseModel, ConfigDict, ValidationError

from houseguest.agents.claude.surface import Call
from houseguest.agents.controls.failure import ActionFailed, problems_of


class PlainTool(BaseModel):
    """The tool's name is the class's, in lower case."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


T = TypeVar("T", bound=PlainTool)


@cache
def definition(tool: type[PlainTool]) -> ToolParam:
    """Bounds and patterns are checked here and not sent: llama.cpp refuses some of them."""
    schema = tool.model_json_schema()
    properties = {
        name: {key: field[key] for key in ("type", "description") if key in field}
        for name, field in schema["properties"].items()
    }
    return {
        "name": tool.__name__.lower(),
        "description": " ".join((inspect.getdoc(tool) or "").split()),
        "input_schema": {
            "type": "object",
            "properties": properties,
            "required": schema.get("required", []),
        },
    }


def parsed(call: Call, tools: Sequence[type[T]]) -> T:
    by_name = {tool.__name__.lower(): tool for tool in tools}
    if call.name not in by_name:
        raise ActionFailed(f"There is no such tool. The tools are {', '.join(by_name)}.")
    try:
        return by_name[call.name].model_validate(call.input)
    except ValidationError as error:
        raise ActionFailed(problems_of(error)) from None
