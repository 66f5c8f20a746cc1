"""One connection from the browser, or from any other client of the gate."""

import asyncio
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, cast

from houseguest.gate.messages import Ask, Headers, head_bytes
from houseguest.gate.wire.reader import Reader, Unreadable
from houseguest.gate.wire.tls import TlsEnd

_TLS_HANDSHAKE = 0x16


class Host(Protocol):
    """The gate, as its connections see it."""

    def welcome(self, client: "Client") -> bool: ...

    def forget(self, client: "Client") -> None: ...

    def tunnel(self, authority: str) -> ssl.SSLContext | None:
        """The certificate for a CONNECT, or None to refuse it. No site is contacted yet."""

    def serve(self, ask: Ask, client: "Client") -> asyncio.Task[None]: ...


class Client(asyncio.Protocol):
    """Takes one request at a time. Its answer is `begin`, then `write` and `flush`, then `end`."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._reader = Reader()
        self._opening: tuple[str, ssl.SSLContext] | None = None
        self._tls: TlsEnd | None = None
        self._task: asyncio.Task[None] | None = None
        self._writable = asyncio.Event()
        self._writable.set()
        self._pipe: Callable[[bytes], None] | None = None
        self._unsent: list[bytes] = []
        self._chunked = self._last = False
        self.answering = False
        """Whether part of the present response has gone out, so that no other can replace it."""

    @property
    def busy(self) -> bool:
        return self._task is not None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if not self._host.welcome(self):
            self.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._host.forget(self)
        self._tls = None
        if self._task:
            self._task.cancel()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def data_received(self, data: bytes) -> None:
        try:
            if self._opening and data:
                self._open_tunnel(*self._opening, secure=data[0] == _TLS_HANDSHAKE)
            if self._tls:
                data = self._tls.receive(data)
                self._transport.write(self._tls.send())
            if self._pipe:
                self._pipe(data)
                return
            rest = self._reader.feed(data)
        except (ssl.SSLError, Unreadable):
            self.abort()
            return
        if self._reader.expects_continue and not self._task:
            self._reader.expects_continue = False
            self._send(b"HTTP/1.1 100 Continue\r\n\r\n")
        self._take_next()
        if rest and self._opening:
            self.data_received(rest)

    def _open_tunnel(self, authority: str, context: ssl.SSLContext, secure: bool) -> None:
        self._opening = None
        self._tls = TlsEnd(context) if secure else None
        self._reader = Reader(f"{'https' if secure else 'http'}://{authority}")

    def _take_next(self) -> None:
        if self._task or not self._reader.asks or self._transport.is_closing():
            return
        ask = self._reader.asks.popleft()
        self._last = "upgrade" in ask.fields or "close" in ask.fields.get("connection", "").lower()
        if ask.method != "CONNECT":
            self._task = self._host.serve(ask, self)
        elif ask.tunnel is None and (context := self._host.tunnel(ask.target)):
            self._opening = ask.target, context
            self._send(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            self._send(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            self._transport.close()

    def begin(self, status: int, reason: str, headers: Headers, length: int | None) -> None:
        """Start a response afresh. Without a length, its body is sent as it comes."""
        self._chunked = length is None and not self._last
        framing = [("Connection", "close")] if self._last else []
        if length is not None:
            framing.append(("Content-Length", str(length)))
        elif self._chunked:
            framing.append(("Transfer-Encoding", "chunked"))
        self._unsent = [head_bytes(f"HTTP/1.1 {status} {reason}", headers + framing)]

    def switch(self, headers: Headers, pipe: Callable[[bytes], None]) -> None:
        """Accept an upgrade, in place of `begin`. All that the client sends now goes to `pipe`."""
        self._chunked, self._pipe = False, pipe
        self._unsent = [head_bytes("HTTP/1.1 101 Switching Protocols", headers)]

    def write(self, chunk: bytes) -> None:
        if chunk:
            self._unsent += (b"%x\r\n" % len(chunk), chunk, b"\r\n") if self._chunked else (chunk,)

    async def flush(self) -> None:
        """Send what was written, and wait while the client is behind in reading."""
        self.answering = True
        self._send_unsent()
        await self._writable.wait()

    def end(self) -> None:
        if self._chunked:
            self._unsent.append(b"0\r\n\r\n")
        self._send_unsent()
        self._task, self.answering = None, False
        if self._last and not self._transport.is_closing():
            self._transport.write(self._tls.goodbye() if self._tls else b"")
            self._transport.close()
        self._take_next()

    def abort(self) -> None:
        self._transport.abort()

    def interrupt(self) -> None:
        """Drop the request that is being served, unless it is the caller's own."""
        if self._task and self._task is not asyncio.current_task():
            self._task.cancel()
            self.abort()

    def _send_unsent(self) -> None:
        data, self._unsent = b"".join(self._unsent), []
        self._send(data)

    def _send(self, data: bytes) -> None:
        if data and not self._transport.is_closing():
            with suppress(ssl.SSLError):  # The client has said goodbye, and is about to hang up.
                self._transport.write(self._tls.send(data) if self._tls else data)
