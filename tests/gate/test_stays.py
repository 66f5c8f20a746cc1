"""Rule 6, and the pauses that sites ask for."""

import asyncio
import time
from email.utils import formatdate

import pytest
from aiohttp import web

from houseguest.gate.policy.pauses import retry_after
from tests.support.episodes import LocalLeases
from tests.support.gates import until

A, B, C = "a.localhost", "b.localhost", "c.localhost"
QUICK = {"linger_seconds": 0, "drain_seconds": 0.05}


@pytest.fixture
def sites(serve):
    pages = {"/robots.txt": "", "/slow": lambda _: asyncio.Event().wait(), "*": "Hello"}
    return [serve(host, dict(pages)) for host in (A, B, C)]


async def test_a_page_needs_its_sites_lease_and_a_subresource_does_not(sites, visit):
    _, b, c = sites
    episode = await visit(*sites, leases=LocalLeases(busy={C}))
    await episode.fetch(c.url, destination="script")
    await episode.fetch(c.url, destination="iframe")
    assert episode.leases.held() == {A}
    await episode.client.get(b.url)  # It carries no label, so it may be a page.
    assert episode.leases.held() == {A, B}
    assert {stay.site for stay in (await episode.close()).log.stays} == {A, B}


async def test_a_site_is_given_up_when_no_tab_shows_it_and_taken_again_on_return(sites, visit):
    _, b, c = sites
    episode = await visit(*sites, caps=QUICK)
    await episode.page(b.url)
    await episode.page(c.url)
    episode.gate.tabs_show(frozenset({C}))
    await until(lambda: episode.leases.held() == {A, C})

    episode.gate.tabs_show(frozenset({B}))  # The page came from the browser's cache.
    await episode.fetch(f"{b.url}/data")
    assert B in episode.leases.held()
    await until(lambda: episode.leases.held() == {A, B})
    stays = (await episode.close()).log.stays
    assert sorted(stay.site for stay in stays) == [A, B, B, C]


async def test_a_site_is_kept_while_its_page_is_on_its_way(sites, visit):
    a, b, c = sites
    episode = await visit(*sites, caps=QUICK)
    await episode.page(c.url)
    slow = asyncio.ensure_future(episode.page(f"{b.url}/slow"))
    await until(lambda: "/slow" in b.paths)
    episode.gate.tabs_show(frozenset({A}))
    await until(lambda: C not in episode.leases.held())
    await episode.page(a.url)
    assert episode.leases.held() == {A, B}
    slow.cancel()
    await until(lambda: episode.leases.held() == {A})


async def test_an_episode_waits_holding_nothing_and_sending_nothing(sites, visit):
    a, b, _ = sites
    a.pages["/robots.txt"] = "User-agent: *\nCrawl-delay: 7"
    episode = await visit(*sites, leases=LocalLeases(busy={B}), caps=QUICK)
    released, release = [], episode.leases.release

    async def noting_release(given_up, pauses):
        await until(lambda: a.hits[-1].done_at)  # Never, unless the request was cut off first.
        released.append(pauses)
        await release(given_up, pauses)

    episode.leases.release = noting_release
    slow = asyncio.ensure_future(episode.fetch(f"{a.url}/slow"))
    await until(lambda: "/slow" in a.paths)
    page = asyncio.ensure_future(episode.page(b.url))
    await until(lambda: ("wait", set()) in episode.leases.events)
    assert "gave up that site's lease" in (await slow).text
    later = asyncio.ensure_future(episode.fetch(f"{a.url}/later"))
    await until(lambda: episode.gate.in_flight == 2)
    assert (episode.gate.waiting, episode.clock_stops, released) == (True, 1, [{A: 7}])

    freed_at = time.time()
    episode.leases.busy.clear()
    assert [(await answer).text for answer in (page, later)] == ["Hello"] * 2
    assert min(a.hits[-1].at, b.hits[-1].at) >= freed_at
    assert (episode.leases.held(), episode.clock_stops) == ({A, B}, 0)
    first, second = (stay for stay in (await episode.close()).log.stays if stay.site == A)
    assert first.ended_at.timestamp() <= freed_at <= second.began_at.timestamp()


async def test_the_episode_gets_its_own_site_back_though_the_browser_gave_up(sites, visit):
    a, b, _ = sites
    episode = await visit(*sites, leases=LocalLeases(busy={B}))
    page = asyncio.ensure_future(episode.page(b.url))
    await until(lambda: episode.gate.waiting)
    page.cancel()
    await until(lambda: not episode.gate.in_flight)
    episode.leases.busy.clear()
    assert (await episode.page(a.url)).text == "Hello"
    assert b.paths == ["/robots.txt"]


async def test_a_wait_that_runs_too_long_is_an_error(sites, visit):
    b = sites[1]
    settings = {"etiquette": {"wait": 0.05}}
    episode = await visit(*sites, leases=LocalLeases(busy={B}), settings=settings)
    await asyncio.gather(episode.page(b.url), return_exceptions=True)
    stop = await episode.gate.stopped()
    assert (stop.ending, stop.fault, b.paths) == ("error", "lease", ["/robots.txt"])
    assert "etiquette.wait" in stop.reason


async def test_a_stay_ends_when_its_lease_was_last_valid(sites, visit):
    episode = await visit(*sites)
    await episode.page(sites[0].url)
    lapsed_at, episode.leases.lapsed = time.time(), True
    record = await episode.close()
    assert record.stop.fault == "lease"
    assert record.log.stays[0].ended_at.timestamp() <= lapsed_at


async def test_crawl_delay_and_retry_after_become_pauses(sites, visit):
    a, b, c = sites
    for site in sites:
        site.pages["/robots.txt"] = "User-agent: *\nCrawl-delay: 7"
    a.pages["/busy"] = lambda _: web.Response(status=429, headers={"Retry-After": "120"})
    episode = await visit(*sites)
    await episode.fetch(f"{a.url}/busy")
    await episode.page(b.url)
    await episode.fetch(c.url)
    assert (await episode.close()).pauses == {A: 120, B: 7}


def test_retry_after_is_a_number_or_a_date_and_is_capped():
    def asked(value):
        return retry_after(503, {"retry-after": value})

    assert asked(formatdate(time.time() + 1000, usegmt=True)) == pytest.approx(1000, abs=100)
    values = ("9" * 400, formatdate(0, usegmt=True), "-5", "nan", "soon", "")
    assert [asked(value) for value in values] == [86400, 0, None, None, None, None]
