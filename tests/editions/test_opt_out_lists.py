import asyncio
import gzip

import pytest
from aiohttp import web

from houseguest.editions import opt_out_lists
from houseguest.editions.files import download
from houseguest.editions.opt_out_lists import read_opt_outs
from tests.editions.samples import workbook


@pytest.fixture
def read(write):
    return lambda content: read_opt_outs([str(write("out.txt", content))])


@pytest.mark.parametrize(
    ("line", "host"),
    [
        ("shop.a.example", "shop.a.example"),
        ("WWW.A.Example.", "a.example"),
        ("*.a.example", "a.example"),
        (".a.example", "a.example"),
        ("https://www.a.example:8443/contact?x=1#top", "a.example"),
        ("a.example # asked on 3 May, twice", "a.example"),
        ("\u00a0a.example\u200e\t", "a.example"),
        ("- a.example", "a.example"),
        ("3,a.example,2026-05-03", "a.example"),
        ("Bücher.example", "xn--bcher-kva.example"),
        ("www.co.uk", "www.co.uk"),
        ("192.0.2.7", "192.0.2.7"),
        ("[2001:DB8::1]", "2001:db8::1"),
    ],
)
def test_an_entry_becomes_a_canonical_host(read, line, host):
    assert read(f"# Opt-outs\n\n{line}\n") == {host}


@pytest.mark.parametrize(
    "content",
    [
        "a.example\r\nb.example".encode("utf-16"),
        "a.example, b.example",
        "Opt-outs for December\n\nDate;Domain;Why\n3 May;a.example;mail\n4 May;b.example;\n",
        "site,url\nThe A Shop,https://a.example/\nb.example,\n",
        "a.example\ndomain\nb.example",
        gzip.compress(b"a.example\rb.example\r"),
        workbook([["Domain"], ["a.example"]], [["b.example"]]),
    ],
    ids=range(7),
)
def test_no_entry_is_lost_to_the_form_of_the_file(read, content):
    assert read(content) == {"a.example", "b.example"}


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("a.example\nb example\n", 2),
        ("please stop\na.example\n", 1),
        ("a.example b.example", 1),
        ("a.example, b .example", 1),
        ("a.example\nowner@b.example", 2),
        ("a.example\ncom", 2),
        ("a.example\n#N/A", 2),
        ("a..example\ndomain\nb.example", 1),
        ("domain,why\n,asked by phone\n", 2),
        ("domain,url\na..example,https://b.example\n", 2),
        ("domain\na.example,b.example\n", 2),
        ("<html><body>a.example</body></html>", 1),
    ],
)
def test_a_line_that_cannot_be_read_is_an_error(read, refusal, content, line):
    assert refusal(read, content).startswith(f"out.txt, line {line}:")


def test_an_empty_list_is_fine_and_a_missing_one_is_not(read, refusal, tmp_path):
    assert read("") == read("# none yet\n") == frozenset()
    assert "no such file" in refusal(read_opt_outs, [str(tmp_path / "gone.txt")])


def test_files_and_urls_add_up(serve, write):
    moved = {"Location": "/list.txt"}
    pages = {
        "/list.txt": "www.a.example\n",
        "/old": lambda _: web.Response(status=301, headers=moved),
    }
    sources = [
        f"{serve('lists.localhost', pages, https=True).url}/old",
        str(write("more", "b.example")),
    ]
    assert read_opt_outs(sources) == {"a.example", "b.example"}


async def endless(request, pause=0):
    response = web.StreamResponse()
    await response.prepare(request)
    while True:
        await response.write(b"a.example\n" * (1 if pause else 10_000))
        await asyncio.sleep(pause)


async def cut_short(request):
    response = web.StreamResponse(headers={"Content-Length": "100"})
    await response.prepare(request)
    await response.write(b"a.example\n")
    request.transport.close()
    return response


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (lambda _: web.Response(status=503, text="a.example"), "status 503"),
        ("<!doctype html><p>Sign in", "web page"),
        (endless, "limit of 1 MB"),
        (cut_short, "could not be fetched"),
    ],
)
def test_a_failed_fetch_is_an_error(serve, refusal, monkeypatch, page, cause):
    monkeypatch.setattr(opt_out_lists, "MAX_LIST_BYTES", 2**20)
    url = serve("127.0.0.1", {"/list": page}).url
    message = refusal(read_opt_outs, [f"{url}/list?token=secret"])
    assert message.startswith(f"{url}/list")
    assert cause in message
    assert "secret" not in message


def test_a_list_that_trickles_is_given_up(serve, refusal, monkeypatch):
    monkeypatch.setattr(download, "SECONDS", 0.3)
    url = serve("127.0.0.1", {"/": lambda request: endless(request, pause=0.02)}).url
    assert "could not be fetched" in refusal(read_opt_outs, [url])
