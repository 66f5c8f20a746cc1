"""A stand-in for the Messages API, at the HTTP level, behind the real SDK."""

import inspect
import itertools
import json

from aiohttp import web

from tests.support.websites import Website

API_KEY = "sk-ant-stand-in-0123456789"
USAGE = {
    "input_tokens": 100,
    "output_tokens": 20,
    "cache_read_input_tokens": 300,
    "cache_creation_input_tokens": 50,
}
_ids = itertools.count(1)


def say(text):
    return {"type": "text", "text": text}


def use(name, tool_input=None, **more):
    return {
        "type": "tool_use",
        "id": f"toolu_{next(_ids):08}",
        "name": name,
        "input": tool_input or {},
    } | more


def failure(status, kind, message="Failed.", headers=None):
    body = {"type": "error", "error": {"type": kind, "message": message}}
    return web.json_response(body, status=status, headers=headers)


def turn_of(request):
    """How many replies this conversation has had."""
    return sum(message["role"] == "assistant" for message in request["messages"])


class MessagesApi:
    """`reply` gets each request's JSON and returns, or awaits to, one of: a list of content
    blocks, a dict of message fields, or an aiohttp response. Tests may set it at any time.

    Models whose name starts with `no-such` do not exist.
    """

    def __init__(self, reply=None, bind="127.0.0.1"):
        self.reply = reply
        self.requests = []
        self.server = Website(bind, {"/v1/messages": self._messages, "*": self._model}, bind=bind)

    @property
    def environment(self):
        return {"ANTHROPIC_BASE_URL": self.server.url, "ANTHROPIC_API_KEY": API_KEY}

    def start(self):
        self.server.start()
        return self

    def stop(self):
        self.server.stop()

    def _refusal(self, request, model):
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if API_KEY not in (bearer, request.headers.get("x-api-key")):
            return failure(401, "authentication_error", "invalid x-api-key")
        if model.startswith("no-such"):
            return failure(404, "not_found_error", f"model: {model}")
        return None

    async def _model(self, request):
        if not request.path.startswith("/v1/models/"):
            return web.Response(status=404)
        model = request.path.removeprefix("/v1/models/")
        if (refusal := self._refusal(request, model)) is not None:
            return refusal
        created = "2026-01-01T00:00:00Z"
        return web.json_response(
            {"type": "model", "id": model, "display_name": model, "created_at": created}
        )

    async def _messages(self, request):
        body = await request.json()
        if (refusal := self._refusal(request, body["model"])) is not None:
            return refusal
        self.requests.append(body)
        reply = self.reply(body)
        reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, web.StreamResponse):
            return reply
        fields = reply if isinstance(reply, dict) else {"content": reply}
        uses_tools = any(block["type"] == "tool_use" for block in fields["content"])
        message = {
            "id": f"msg_{next(_ids):08}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "stop_reason": "tool_use" if uses_tools else "end_turn",
            "stop_sequence": None,
            "usage": USAGE,
        } | fields
        if not body.get("stream"):
            return web.json_response(message)
        events = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _events(message))
        return web.Response(text="".join(events), content_type="text/event-stream")


def _events(message):
    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": message["usage"]["output_tokens"]},
    }
    yield {"type": "message_stop"}
