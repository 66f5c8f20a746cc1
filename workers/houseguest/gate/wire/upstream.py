"""One connection to a site."""

import asyncio
import ssl
from typing import cast

from houseguest.gate.messages import Endpoint
from houseguest.gate.wire.reply import Reply
from houseguest.gate.wire.tls import TlsEnd


class Upstream(asyncio.Protocol):
    def __init__(self, endpoint: Endpoint, address: str, trust: ssl.SSLContext) -> None:
        self.endpoint = endpoint
        self.address = address
        self.used = False
        self.reply: Reply | None = None
        self._tls = TlsEnd(trust, endpoint.host) if endpoint.secure else None
        self._transport: asyncio.Transport | None = None
        self._settled = asyncio.Event()
        self._error: OSError | None = None
        self._listening = True

    async def established(self) -> None:
        """Wait until a request can be sent. Raises OSError, such as for a bad certificate."""
        await self._settled.wait()
        if self._tls and not self._tls.established:
            raise self._error or ConnectionResetError()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self.data_received(b"")  # A TLS client speaks first.

    def data_received(self, data: bytes) -> None:
        if self._tls and self._transport:
            try:
                data = self._tls.receive(data)
            except ssl.SSLError as error:
                self._end(error)
                return
            self._transport.write(self._tls.send())
        if self._tls is None or self._tls.established:
            self._settled.set()
        if data and self.reply and not self.reply.over:
            self.reply.feed(data)
        elif data:
            self.abort()
        if self._tls and self._tls.peer_finished:
            self._end(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end(exc if exc is None or isinstance(exc, OSError) else OSError(str(exc)))

    def _end(self, error: OSError | None) -> None:
        self._error = self._error or error
        self._settled.set()
        self.abort()
        if self.reply:
            self.reply.hung_up(cleanly=self._error is None)

    @property
    def usable(self) -> bool:
        return self._transport is not None and not self._transport.is_closing()

    def send(self, method: str, request: bytes, upgrading: bool) -> Reply:
        self.reply = Reply(self, method, upgrading)
        self.write(request)
        return self.reply

    def write(self, data: bytes) -> None:
        try:
            if not (self._transport and self.usable):
                raise ConnectionResetError
            self._transport.write(self._tls.send(data) if self._tls else data)
        except OSError as error:
            self._end(error)

    def listen(self, wanted: bool) -> None:
        if wanted != self._listening and self._transport and self.usable:
            self._listening = wanted
            self._transport.resume_reading() if wanted else self._transport.pause_reading()

    def abort(self) -> None:
        if transport := self._transport:
            self._transport = None
            transport.abort()
