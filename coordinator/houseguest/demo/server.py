"""Serves every demo site on one port, told apart by the first label of the host name."""

import asyncio
import mimetypes
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import jinja2
from aiohttp import web

from houseguest.errors import UserError

_WALLED = "dealvault"
_loader = jinja2.PackageLoader("houseguest.demo", "sites")
_templates = jinja2.Environment(loader=_loader, autoescape=True)
_FILES = frozenset(name for name in _loader.list_templates() if "/_" not in name)


async def respond(request: web.BaseRequest) -> web.Response:
    site, path = request.host.partition(".")[0], request.path.strip("/")
    if request.method not in ("GET", "HEAD"):
        return web.Response(status=405)
    name = path if path == "style.css" else f"{site}/{path}"
    if name in _FILES and not name.endswith(".html"):
        source = _loader.get_source(_templates, name)[0]
        return web.Response(text=source, content_type=mimetypes.guess_type(name)[0])
    page = f"{site}/{path or 'index'}.html"
    if page not in _FILES:
        return web.Response(status=404, text="There is no such page.")
    html = _templates.get_template(page).render(query=request.query)
    status, headers = (403, {"cf-mitigated": "challenge"}) if site == _WALLED else (200, {})
    return web.Response(status=status, headers=headers, text=html, content_type="text/html")


@contextmanager
def serving(host: str, port: int) -> Iterator[int]:
    """Serve on a thread of its own. Gives the port, which is any free one for 0."""
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise UserError(
            f"The demo cannot serve its sites on {host}:{port}: {error.strerror}.",
            "Give another --host or --port.",
        ) from None
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runner = asyncio.run_coroutine_threadsafe(_start(listener), loop).result()
    try:
        yield listener.getsockname()[1]
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _start(listener: socket.socket) -> web.ServerRunner:
    runner = web.ServerRunner(web.Server(respond, access_log=None), shutdown_timeout=1)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    return runner
