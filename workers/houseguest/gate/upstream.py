"""One connection to a site, and the response that is arriving on it. httptools does the parsing."""

import asyncio
from typing import cast

import httptools

from houseguest.gate import caps
from houseguest.gate.bell import Bell
from houseguest.gate.messages import Endpoint, Failure, Headers, fields_of

_BUFFERED = 256_000


class Reply:
    """A response as it arrives. Reading from the site pauses while too much of it is untaken."""

    def __init__(self, connection: "Upstream", method: str) -> None:
        self.connection = connection
        self.status = 0
        self.reason = ""
        self.headers: Headers = []
        self.fields: dict[str, str] = {}
        self.bodiless = method == "HEAD"
        self.complete = self.reusable = False
        self.failure: Failure | None = None
        self.received = 0
        """Bytes on the wire, head and framing included."""
        self._body = bytearray()
        self._changed = Bell()
        self._parser = httptools.HttpResponseParser(self)
        # Browsers put up with these. The gate frames the response anew, so they go no further.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )

    @property
    def over(self) -> bool:
        return self.complete or self.failure is not None

    @property
    def drained(self) -> bool:
        """Whether all of the body has arrived, and been taken."""
        return self.complete and not self._body

    def take(self) -> bytes:
        """The body that has arrived since the last call. Raises Failure once there is no more."""
        if self.failure and not self._body:
            raise self.failure
        taken, self._body = bytes(self._body), bytearray()
        self.connection.listen(True)
        return taken

    async def more(self, seconds: float) -> bool:
        """Wait for more of the response, or its end. False if the site stayed silent."""
        return bool(self._body) or self.over or await self._changed.heard(seconds)

    def cut(self, failure: Failure) -> None:
        if not self.over:
            self.failure = failure
            self._changed.ring()
            self.connection.abort()

    def feed(self, data: bytes) -> None:
        self.received += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.reusable = False
            self.cut(Failure("the site's response is not valid HTTP"))
        if not self.status and self.received > caps.HEAD_BYTES:
            self.cut(Failure(f"the response's headers are over {caps.HEAD_BYTES // 1000} kB"))
        if len(self._body) > _BUFFERED and not self.over:
            self.connection.listen(False)
        self._changed.ring()

    def hung_up(self, cleanly: bool) -> None:
        chunked = "chunked" in self.fields.get("transfer-encoding", "").lower()
        if (
            cleanly
            and self.status
            and not (self.over or chunked or "content-length" in self.fields)
        ):
            self.complete = True
            self._changed.ring()
        self.cut(Failure("the site closed the connection before its response was complete"))

    def on_message_begin(self) -> None:
        if self.status:
            raise httptools.HttpParserError("a second response to one request")
        self.headers, self.reason = [], ""

    def on_status(self, status: bytes) -> None:
        self.reason += status.decode("latin-1")

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            self.headers.append((name.decode("latin-1"), value.decode("latin-1").strip(" \t")))

    def on_headers_complete(self) -> None:
        status = self._parser.get_status_code()
        if status >= 200:  # Interim responses, such as Early Hints, are dropped.
            self.status, self.fields = status, fields_of(self.headers)
            self.bodiless |= status in (204, 304)
            if self.bodiless:
                self.on_message_complete()

    def on_body(self, body: bytes) -> None:
        if self.bodiless:
            self.reusable = False
        else:
            self._body += body

    def on_message_complete(self) -> None:
        if self.status and not self.complete:
            self.complete, self.reusable = True, self._parser.should_keep_alive()


class Upstream(asyncio.Protocol):
    def __init__(self, endpoint: Endpoint, address: str) -> None:
        self.endpoint = endpoint
        self.address = address
        self.used = False
        self.closed = False
        self.reply: Reply | None = None
        self._listening = True

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.reply and not self.reply.over:
            self.reply.feed(data)
        else:
            self.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed = True
        if self.reply:
            self.reply.hung_up(cleanly=exc is None)

    @property
    def usable(self) -> bool:
        return not (self.closed or self._transport.is_closing())

    def send(self, method: str, request: bytes) -> Reply:
        self.reply = Reply(self, method)
        if self.usable:
            self._transport.write(request)
        else:
            self.reply.hung_up(cleanly=False)
        return self.reply

    def listen(self, wanted: bool) -> None:
        if wanted != self._listening and not self.closed:
            self._listening = wanted
            self._transport.resume_reading() if wanted else self._transport.pause_reading()

    def abort(self) -> None:
        if not self.closed:
            self.closed = True
            self._transport.abort()
