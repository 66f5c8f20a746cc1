"""Passes a customer's WebSocket through, unread, for as long as the rules hold."""

from houseguest.gate.caps import MB, REQUEST_BYTES
from houseguest.gate.courier import Courier
from houseguest.gate.messages import UPGRADE, Entry, Failure, Refusal
from houseguest.gate.relay import passed_back
from houseguest.gate.wire.client import Client
from houseguest.gate.wire.reply import Reply


async def pipe(entry: Entry, reply: Reply, client: Client, courier: Courier) -> None:
    """Returns when the site hangs up. Raises Failure."""
    sent = 0

    def to_site(data: bytes) -> None:
        nonlocal sent
        sent += len(data)
        try:
            courier.check(entry.endpoint)
        except Refusal as refusal:
            reply.cut(Failure(refusal.why, ours=True))
        if sent > REQUEST_BYTES:
            reply.cut(_too_much(REQUEST_BYTES))
        if not reply.over:
            reply.connection.write(data)

    client.switch([*passed_back(reply), *UPGRADE], to_site)
    while not reply.drained:
        client.write(chunk := reply.take())
        entry.size += len(chunk)
        if entry.size > courier.caps.response_bytes:
            raise _too_much(courier.caps.response_bytes)
        await client.flush()
        await reply.more(courier.caps.silence_seconds)


def _too_much(cap: int) -> Failure:
    return Failure(f"the WebSocket was cut off at the size cap of {cap / MB:g} MB", ours=True)
