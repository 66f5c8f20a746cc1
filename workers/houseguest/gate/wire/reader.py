"""Turns a client's bytes into requests. llhttp, by way of httptools, does the parsing."""

import string
from collections import deque
from urllib.parse import quote

import httptools

from houseguest.gate import caps
from houseguest.gate.messages import Ask, Headers, fields_of

_PIPELINED = 16


class Unreadable(Exception):
    """Not HTTP, or more of it than the gate will hold."""


class Reader:
    def __init__(self, tunnel: str | None = None) -> None:
        self.asks: deque[Ask] = deque()
        self.expects_continue = False
        self._tunnel = tunnel
        self._parser = httptools.HttpRequestParser(self)
        self.on_message_begin()

    def feed(self, data: bytes) -> bytes:
        """Returns the bytes that follow a CONNECT or an upgrade, which are not for this reader."""
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            return data[upgrade.args[0] :]
        except httptools.HttpParserError as error:
            raise Unreadable from error
        self._framing += len(data)
        if self._framing > caps.HEAD_BYTES + caps.REQUEST_BYTES or len(self.asks) > _PIPELINED:
            raise Unreadable
        return b""

    def on_message_begin(self) -> None:
        self._target = b""
        self._headers: Headers = []
        self._body = bytearray()
        self._framing = 0

    def on_url(self, url: bytes) -> None:
        self._target += url

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name.decode("latin-1"), value.decode("latin-1").strip(" \t")))

    def on_headers_complete(self) -> None:
        headers, self._headers = self._headers, []  # Trailers go nowhere.
        target = self._target.partition(b"#")[0]
        self._ask = Ask(
            self._parser.get_method().decode(),
            quote(target[: caps.URL_BYTES], safe=string.punctuation),
            headers,
            fields_of(headers),
            tunnel=self._tunnel,
            oversized=len(target) > caps.URL_BYTES,
        )
        if self._parser.get_http_version() != "1.1":
            self._ask.fields["connection"] = "close"
        self.expects_continue = "expect" in self._ask.fields

    def on_body(self, body: bytes) -> None:
        self._framing -= len(body)
        self._ask.oversized |= len(self._body) + len(body) > caps.REQUEST_BYTES
        if not self._ask.oversized:
            self._body += body

    def on_message_complete(self) -> None:
        self._ask.body = bytes(self._body)
        self.asks.append(self._ask)
        self.expects_continue = False
