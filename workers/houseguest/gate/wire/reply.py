"""A site's response as it arrives. llhttp, by way of httptools, does the parsing."""

from typing import TYPE_CHECKING

import httptools

from houseguest.gate import caps
from houseguest.gate.messages import Failure, Headers, fields_of
from houseguest.gate.wire.bell import Bell

if TYPE_CHECKING:
    from houseguest.gate.wire.upstream import Upstream

SWITCHED = 101
_BUFFERED = 256_000


class Reply:
    """Reading from the site pauses while too much of it is untaken."""

    def __init__(self, connection: "Upstream", method: str, upgrading: bool) -> None:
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
        self._upgrading = upgrading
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
            self._parse(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.reusable = False
            self.cut(Failure("the site's response is not valid HTTP"))
        if not self.status and self.received > caps.HEAD_BYTES:
            self.cut(Failure(f"the response's headers are over {caps.HEAD_BYTES // 1000} kB"))
        if len(self._body) > _BUFFERED and not self.over:
            self.connection.listen(False)
        self._changed.ring()

    def _parse(self, data: bytes) -> None:
        """After an upgrade that was asked for, the rest of the connection is the body."""
        if self.status != SWITCHED:
            try:
                self._parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as upgrade:
                if not self._upgrading:
                    raise
                self.status, data = SWITCHED, data[upgrade.args[0] :]
        self._body += data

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
