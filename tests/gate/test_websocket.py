import aiohttp
import pytest
from aiohttp import web

from tests.support.gates import until


def echo_into(heard):
    async def echo(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_str("Hello")
        async for message in socket:
            heard.append(message.data)
            await socket.send_str(message.data.upper())
        return socket

    return echo


@pytest.mark.parametrize("https", [False, True])
async def test_a_customers_websocket_works_until_the_lease_lapses(serve, visit, signing_key, https):
    heard = []
    site, other = (serve(f"{name}.localhost", {"/": echo_into(heard)}, https) for name in "ab")
    episode = await visit(site, other, customer=True)
    route = {"proxy": f"http://127.0.0.1:{episode.gate.port}", "ssl": episode.trust}
    async with aiohttp.ClientSession() as client:
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await client.ws_connect(other.url, **route)
        socket = await client.ws_connect(site.url, **route)
        await socket.send_str("first")
        assert [await socket.receive_str() for _ in range(2)] == ["Hello", "FIRST"]
        episode.leases.lapsed = True
        await socket.send_str("second")
        await until(lambda: site.hits[-1].done_at)
    assert (heard, other.paths) == (["first"], ["/robots.txt"])
    assert site.hits[-1].verifies(signing_key.public)
