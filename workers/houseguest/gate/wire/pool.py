"""One episode's connections to sites. None is shared between origins, or with another episode."""

import asyncio
import os
import ssl
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from houseguest.gate.messages import Endpoint, Entry, Failure
from houseguest.gate.wire.bell import Bell
from houseguest.gate.wire.reply import Reply
from houseguest.gate.wire.upstream import Upstream

_IDLE_KEPT = 48
_ADDRESSES_TRIED = 3
_POLL_SECONDS = 0.02
TURN_SECONDS = 0.025
"""How long a request may wait for a busy connection. A handshake costs as much CPU as several
requests, for the site as well, and a site that is close by frees a connection sooner."""

Which = Callable[[Endpoint], bool]


class Pool:
    def __init__(self, trust: ssl.SSLContext, connect_seconds: float) -> None:
        self._trust = trust
        self._connect_seconds = connect_seconds
        self._idle: list[Upstream] = []
        self._in_flight: set[Reply] = set()
        self._freed: dict[Endpoint, Bell] = defaultdict(Bell)

    def idle(self, endpoint: Endpoint) -> Upstream | None:
        for connection in reversed(self._idle):
            if connection.endpoint == endpoint and connection.usable:
                self._idle.remove(connection)
                return connection
        return None

    async def turn(self, endpoint: Endpoint, until: float) -> bool:
        """Wait for a busy connection to fall idle, until this time on the monotonic clock."""
        busy = (reply.connection.endpoint == endpoint for reply in self._in_flight)
        seconds = until - time.monotonic()
        if not (endpoint.secure and seconds > 0 and any(busy)):
            return False
        return await self._freed[endpoint].heard(seconds)

    async def connect(
        self, endpoint: Endpoint, addresses: Sequence[str], check: Callable[[Endpoint], None]
    ) -> Upstream:
        """Connect to the first address that answers. `check` may refuse before each try."""
        errors: list[OSError] = []
        for address in addresses[:_ADDRESSES_TRIED]:
            check(endpoint)
            try:
                return await self._connect(endpoint, address)
            except ssl.SSLError as error:
                raise Failure(_explain(error, endpoint)) from None
            except TimeoutError:
                errors.append(OSError(f"no answer in {self._connect_seconds:g} seconds"))
            except OSError as error:
                errors.append(error)
        raise Failure(_explain(errors[0], endpoint))

    async def _connect(self, endpoint: Endpoint, address: str) -> Upstream:
        connection, loop = Upstream(endpoint, address, self._trust), asyncio.get_running_loop()
        try:
            async with asyncio.timeout(self._connect_seconds):
                await loop.create_connection(lambda: connection, address, endpoint.port)
                await connection.established()
        except BaseException:
            connection.abort()
            raise
        return connection

    def send(self, connection: Upstream, entry: Entry, request: bytes) -> Reply:
        """Write a request now. The caller must `finish` the reply, whatever becomes of it."""
        reply = connection.send(entry.method, request, upgrading=entry.kind == "websocket")
        self._in_flight.add(reply)
        return reply

    def finish(self, reply: Reply) -> None:
        connection, wanted = reply.connection, reply in self._in_flight
        self._in_flight.discard(reply)
        connection.reply, connection.used = None, True
        if not (wanted and reply.complete and reply.reusable):
            connection.abort()
            return
        connection.listen(True)
        self._idle.append(connection)
        self._freed[connection.endpoint].ring()
        if len(self._idle) > _IDLE_KEPT:
            self._idle.pop(0).abort()

    async def drain(self, which: Which, seconds: float, failure: Failure) -> None:
        """Give what is in flight to these endpoints some time to finish, then cut them off."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        replies = [reply for reply in self._in_flight if which(reply.connection.endpoint)]
        while loop.time() < deadline and not all(reply.over for reply in replies):
            await asyncio.sleep(_POLL_SECONDS)
        self._cut(replies, which, failure)

    def cut(self, which: Which, failure: Failure) -> None:
        replies = [reply for reply in self._in_flight if which(reply.connection.endpoint)]
        self._cut(replies, which, failure)

    def _cut(self, replies: list[Reply], which: Which, failure: Failure) -> None:
        for reply in replies:
            reply.cut(failure)
        self._in_flight.difference_update(replies)
        for connection in self._idle:
            if which(connection.endpoint):
                connection.abort()
        self._idle = [connection for connection in self._idle if connection.usable]


def _explain(error: OSError, endpoint: Endpoint) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the certificate of {endpoint.host} is not valid ({error.verify_message})"
    if isinstance(error, ssl.SSLError):
        return f"the TLS handshake with {endpoint.authority} failed ({error.reason or error})"
    cause = os.strerror(error.errno) if error.errno else str(error) or "it hung up"
    return f"no connection could be made to {endpoint.authority} ({cause.lower()})"
