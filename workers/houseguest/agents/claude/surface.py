"""What the loop needs of a set of tools."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from anthropic.types import ToolUnionParam

Block = dict[str, Any]
"""A content block of the Messages API, as it is on the wire."""


def text_block(text: str) -> Block:
    """The API refuses an empty text, and a page's lone surrogate cannot be encoded."""
    return {"type": "text", "text": text.encode(errors="replace").decode().strip() or "(empty)"}


def image_block(image: bytes) -> Block:
    """For a PNG or a JPEG."""
    kind = "image/png" if image.startswith(b"\x89PNG") else "image/jpeg"
    data = base64.b64encode(image).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}


@dataclass(frozen=True)
class Call:
    """A `tool_use` block. Its name and input are the model's, and may be anything."""

    id: str
    name: str
    input: dict[str, Any]
    toolset: str | None = None


@dataclass(frozen=True)
class Result:
    content: Sequence[Block]
    failed: bool = False
    url: str | None = None
    """Where the browser is after the call."""

    @classmethod
    def error(cls, reason: str, url: str | None = None) -> "Result":
        return cls([text_block(reason)], failed=True, url=url)


class Surface(Protocol):
    @property
    def tools(self) -> Sequence[ToolUnionParam]: ...

    @property
    def instructions(self) -> str:
        """How to use these tools, for the system prompt. May be empty."""

    async def first_look(self) -> Sequence[Block]:
        """What is shown with the task, at the cost of no step. May be empty."""

    async def call(self, call: Call) -> Result:
        """A bad call is a failed Result. A dead browser is HarnessFault."""
