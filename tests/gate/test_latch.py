"""Rules 1 and 2, and failing closed."""

import asyncio

import httpx
import pytest
from aiohttp import web

from houseguest.gate.wire.pool import Pool
from tests.support.gates import rule_of, until


def never(request):
    return asyncio.Event().wait()


def lapse(episode):
    episode.leases.lapsed = True


def opt_out(episode):
    episode.opt_out("shop.localhost")


def crash(episode):
    episode.leases.valid = lambda: 1 / 0


CHANGES = pytest.mark.parametrize(
    ("change", "ending", "fault"),
    [(lapse, "error", "lease"), (opt_out, "disallowed", None), (crash, "error", "gate")],
)


@CHANGES
async def test_the_gate_shuts_by_itself_and_aborts_what_is_in_flight(
    serve, visit, change, ending, fault
):
    site, cdn = serve("www.shop.localhost", {"/slow": never}), serve("cdn.localhost", {"*": ""})
    episode = await visit(site, cdn, crashes=True)
    slow = asyncio.ensure_future(episode.fetch(f"{site.url}/slow"))
    await until(lambda: "/slow" in site.paths)
    change(episode)

    stop = await episode.gate.stopped()
    assert (stop.ending, stop.fault) == (ending, fault)
    with pytest.raises(httpx.TransportError):
        await slow
    await until(lambda: site.hits[-1].done_at)
    assert (await episode.fetch(cdn.url)).status_code == 403
    assert cdn.hits == []
    assert not (await episode.close()).hindered


@pytest.mark.parametrize("change", [lapse, opt_out])
async def test_a_change_while_robots_txt_is_awaited_stops_the_request(serve, visit, change):
    def robots(request):
        change(episode)
        return web.Response(text="")

    site = serve("shop.localhost", {"/robots.txt": robots, "/": "Hello"})
    episode = await visit(None, site)
    await asyncio.gather(episode.fetch(site.url), return_exceptions=True)
    assert site.paths == ["/robots.txt"]


@pytest.mark.parametrize("change", [lapse, opt_out])
async def test_a_change_during_the_handshake_stops_the_request(serve, visit, change):
    site = serve("shop.localhost", {"/": "Hello"}, https=True)
    episode = await visit(None, site, settings={"etiquette": {"robots": "documents"}})
    site.tls.sni_callback = lambda *_: change(episode)
    await asyncio.gather(episode.fetch(site.url), return_exceptions=True)
    (request,) = (await episode.close()).log.requests
    assert (site.hits, request.sent) == ([], False)


async def test_an_opted_out_host_gets_no_connection(serve, visit):
    site = serve("shop.localhost", {"/": "Hello"})
    gone, alike = serve("a.gone.localhost", {}, https=True), serve("foregone.localhost", {})
    handshakes = []
    gone.tls.sni_callback = lambda *_: handshakes.append(1)
    episode = await visit(site, gone, alike)
    episode.opt_out("gone.localhost")
    assert rule_of(await episode.page(gone.url)) == "opt_out"
    host = f"A.Gone.Localhost.:{gone.port}"
    assert "opted out" in await episode.raw(f"GET https://{host}/ HTTP/1.0\n\n")
    assert rule_of(await episode.fetch(alike.url)) is None
    assert handshakes == []


async def test_a_third_party_that_opts_out_is_dropped_and_the_episode_goes_on(serve, visit):
    site, cdn = serve("shop.localhost", {"/": "Hello"}), serve("cdn.localhost", {"/slow": never})
    episode = await visit(site, cdn)
    slow = asyncio.ensure_future(episode.fetch(f"{cdn.url}/slow"))
    await until(lambda: "/slow" in cdn.paths)
    episode.opt_out("cdn.localhost")
    assert "opted out" in (await slow).text
    assert (await episode.page(site.url)).text == "Hello"


async def test_a_bug_on_a_requests_way_shuts_the_gate(serve, visit, monkeypatch):
    site = serve("shop.localhost", {"/": "Hello"})
    episode = await visit(site, crashes=True)
    await episode.page(site.url)
    with monkeypatch.context() as patch:
        patch.setattr(Pool, "send", lambda *_: 1 / 0)
        await asyncio.gather(episode.page(site.url), return_exceptions=True)
    assert (await episode.gate.stopped()).fault == "gate"
    assert rule_of(await episode.page(site.url)) == "closed"
    assert site.paths == ["/robots.txt", "/"]


async def test_closing_leaves_no_task_and_no_port(serve, visit):
    site = serve("shop.localhost", {"/robots.txt": never})
    before = asyncio.all_tasks()
    episode = await visit(site)
    waiting = asyncio.ensure_future(episode.raw(f"GET {site.url}/ HTTP/1.1\n\n"))
    await until(lambda: site.hits)
    record = await episode.close()
    assert await waiting == ""
    assert asyncio.all_tasks() <= before
    assert [(r.kind, r.sent) for r in record.log.requests] == [
        ("document", False),
        ("robots", True),
    ]
    with pytest.raises(ConnectionRefusedError):
        await asyncio.open_connection("127.0.0.1", episode.gate.port)
