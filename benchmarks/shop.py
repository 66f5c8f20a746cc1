"""The benchmarks' workload: HTTPS sites whose one page has 60 subresources."""

import os
import random
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from houseguest.gate.keys import SigningKey
from tests.support.commands import PROGRAM, write_edition
from tests.support.websites import Authority, Website

IMAGES, SCRIPTS, STYLES = 40, 12, 8
READ_TASK = {
    "id": "price",
    "ask": "What does the first item cost?",
    "check": {"type": "price"},
    "reference": [{"read": "#price"}],
}


def _png(seed: int, side: int = 48) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    noise = random.Random(seed)
    rows = b"".join(b"\0" + noise.randbytes(side * 3) for _ in range(side))
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        map(chunk, [header, b"IDAT" + zlib.compress(rows), b"IEND"])
    )


def _pages(visited: Callable[[], None]) -> dict[str, object]:
    def image(data: bytes) -> Callable[[web.BaseRequest], web.Response]:
        return lambda request: web.Response(body=data, content_type="image/png")

    def home(request: web.BaseRequest) -> web.Response:
        visited()
        return web.Response(text=html, content_type="text/html")

    html = "".join(
        [
            '<!doctype html><title>Shop</title><link rel="icon" href="data:,">',
            *(f'<link rel="stylesheet" href="/{n}.css">' for n in range(STYLES)),
            *(f'<script src="/{n}.js" defer></script>' for n in range(SCRIPTS)),
            '<h1>Shop</h1><p id="price">$12.50</p>',
            *(
                f'<p class="c{n}"><img src="/{n}.png" alt=""> <a href="/item/{n}">Item {n}</a> '
                f"is sturdy, well made, and sent on the next working day for ${n + 10}.00.</p>"
                for n in range(IMAGES)
            ),
        ]
    )
    script = "".join(f"function f{n}(x) {{ return x * {n} + 1; }}\n" for n in range(150))
    style = "".join(f".c{n} {{ margin: {n % 7}px; color: #{n:03}; }}\n" for n in range(100))
    return {
        "/": home,
        "/robots.txt": "User-agent: *\nDisallow: /cart\n",
        **{f"/{n}.png": image(_png(n)) for n in range(IMAGES)},
        **{f"/{n}.js": script for n in range(SCRIPTS)},
        **{f"/{n}.css": style for n in range(STYLES)},
    }


@dataclass
class Shops:
    folder: Path
    sites: list[Website]
    environment: dict[str, str]

    def start(self, command: list[str], **environment: str) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("w") as log:
            return subprocess.Popen(
                command, cwd=self.folder, env=self.environment | environment, stdout=log, stderr=log
            )

    def finish(self, process: subprocess.Popen[bytes]) -> None:
        if process.wait():
            raise RuntimeError((self.folder / "log").read_text()[-3000:])

    def run_command(self, concurrency: int, **parts: object) -> list[str]:
        """`houseguest run` on these sites, into a new store."""
        parts = {"sites": [{"url": site.url} for site in self.sites], "tasks": [READ_TASK]} | parts
        path = write_edition(self.folder, self.folder / "key.pem", **parts)
        store = tempfile.mkdtemp(dir=self.folder)
        return [PROGRAM, "run", str(path), "--concurrency", str(concurrency), "--store", store]


@contextmanager
def shops(count: int, visited: Callable[[], None] = lambda: None) -> Iterator[Shops]:
    """`visited` is called as each request for a home page arrives."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, pages = Path(scratch), _pages(visited)
        authority = Authority(folder)
        SigningKey.generate().save(folder / "key.pem")
        hosts = [f"shop{number}.localhost" for number in range(count)]
        sites = [Website(host, pages, authority.context_for(host)).start() for host in hosts]
        try:
            yield Shops(folder, sites, os.environ | {"SSL_CERT_FILE": str(authority.path)})
        finally:
            for site in sites:
                site.stop()
