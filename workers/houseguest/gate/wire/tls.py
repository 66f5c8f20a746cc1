"""The gate's end of a TLS connection, on either leg, over a plain transport.

The event loop's own TLS does not serve. Only a tunnel's first byte says whether it holds TLS at
all, and `start_tls` takes no bytes that were already read. And uvloop's drops what it has not yet
decrypted if a site hangs up while reading is paused.
"""

import ssl
from contextlib import suppress

_LARGEST_READ = 65536


class TlsEnd:
    """The client's end if it is given the server's name, and otherwise the server's."""

    def __init__(self, context: ssl.SSLContext, server_name: str | None = None) -> None:
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(
            self._incoming, self._outgoing, server_name is None, server_name
        )
        self.established = False
        """Whether the handshake is over, the peer's certificate having passed if it must."""
        self.peer_finished = False

    def receive(self, data: bytes) -> bytes:
        """The plain text in these bytes, if any. Raises ssl.SSLError."""
        self._incoming.write(data)
        pieces = []
        with suppress(ssl.SSLWantReadError):
            if not self.established:
                self._tls.do_handshake()
                self.established = True
            while self._incoming.pending and not self.peer_finished:
                pieces.append(self._tls.read(_LARGEST_READ))
                self.peer_finished = not pieces[-1]
        return b"".join(pieces)

    def send(self, plain: bytes = b"") -> bytes:
        """The bytes to put on the wire: this text, and whatever the handshake has to say."""
        if plain:
            self._tls.write(plain)
        return self._outgoing.read()

    def goodbye(self) -> bytes:
        with suppress(ssl.SSLError):
            self._tls.unwrap()
        return self._outgoing.read()
