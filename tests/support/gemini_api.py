"""A stand-in for the Gemini API, at the HTTP level, behind the real SDK."""

from aiohttp import web

from tests.support.websites import Website

API_KEY = "gemini-stand-in-0123456789"
USAGE = {
    "promptTokenCount": 1000,
    "cachedContentTokenCount": 400,
    "candidatesTokenCount": 20,
    "thoughtsTokenCount": 30,
}


def action(name, **args):
    return {"functionCall": {"name": name, "args": args}}


def failure(code, status, message="Failed.", details=()):
    error = {"code": code, "status": status, "message": message, "details": list(details)}
    return web.json_response({"error": error}, status=code)


class GeminiApi:
    """Gives `replies` in turn, then an answer. Each is a part, a list of parts, a candidate's
    fields (with `finishReason`), or an aiohttp response.

    Models whose name starts with `no-such` do not exist.
    """

    def __init__(self):
        self.replies = []
        self.requests = []
        self.server = Website("127.0.0.1", {"*": self._handle})

    @property
    def environment(self):
        return {"GOOGLE_GEMINI_BASE_URL": self.server.url, "GEMINI_API_KEY": API_KEY}

    def start(self):
        self.server.start()
        return self

    def stop(self):
        self.server.stop()

    async def _handle(self, request):
        model, _, method = request.path.partition("/models/")[2].partition(":")
        if request.headers.get("x-goog-api-key") != API_KEY:
            return failure(400, "INVALID_ARGUMENT", "API key not valid.")
        if model.startswith("no-such"):
            return failure(404, "NOT_FOUND", f"models/{model} is not found")
        if method != "generateContent":
            return web.json_response({"name": f"models/{model}"})
        self.requests.append(await request.json())
        reply = self.replies.pop(0) if self.replies else {"text": "ANSWER: done\nBLOCKED: no"}
        if isinstance(reply, web.StreamResponse):
            return reply
        if "finishReason" not in reply:
            parts = reply if isinstance(reply, list) else [reply]
            reply = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        body = {"candidates": [reply], "usageMetadata": USAGE, "modelVersion": f"{model}-001"}
        return web.json_response(body)
