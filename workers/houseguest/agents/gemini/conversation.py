"""The contents so far: as the API is sent them, and as the trace keeps them."""

import base64
from collections.abc import Sequence

from google.genai import types
from pydantic import JsonValue

from houseguest.agents.attachments import attach
from houseguest.agents.meter import Meter

_SCREENSHOTS_KEPT = 3
"""Every action is answered with a PNG, and a request may hold only so many megabytes."""


class Conversation:
    def __init__(self, meter: Meter) -> None:
        self.contents: list[types.Content] = []
        self._meter = meter
        self._unsent_bytes = 0

    def add(
        self, role: str, parts: Sequence[types.Part], sending: Sequence[types.Part] | None = None
    ) -> None:
        """The trace keeps all of `parts`. The model is sent only `sending`, if that is given."""
        dumped = [part.model_dump(exclude_none=True) for part in parts]
        self._meter.transcript.append({"role": role, "parts": self._stored(dumped)})
        if sent := list(parts if sending is None else sending):
            self.contents.append(types.Content(role=role, parts=sent))
        for part in sent:
            if part.function_response:
                self._unsent_bytes += len(part.model_dump_json(exclude_none=True).encode())
        self._drop_old_screenshots()

    def take_payload_bytes(self) -> int:
        """The size of the function responses added since this was last asked."""
        size, self._unsent_bytes = self._unsent_bytes, 0
        return size

    def _drop_old_screenshots(self) -> None:
        turns = [
            [part.function_response for part in content.parts or [] if part.function_response]
            for content in self.contents
        ]
        for responses in list(filter(None, turns))[:-_SCREENSHOTS_KEPT]:
            for response in responses:
                response.parts = None

    def _stored(self, value: object) -> JsonValue:
        match value:
            case {"inline_data": {"data": bytes(image)}}:
                return {"attachment": attach(self._meter, image)}
            case dict():
                return {key: self._stored(inner) for key, inner in value.items()}
            case list():
                return [self._stored(inner) for inner in value]
            case bytes():
                return base64.b64encode(value).decode()
            case None | bool() | int() | float():
                return value
            case _:
                return str(value)
