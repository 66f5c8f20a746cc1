"""Fetches a list from a URL that the operator wrote."""

import time
from typing import TYPE_CHECKING

from houseguest.editions.files.content import Content, unpack
from houseguest.editions.files.place import Place
from houseguest.errors import UserError
from houseguest.version import VERSION

if TYPE_CHECKING:
    import httpx

SECONDS = 30.0


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def download(url: str, limit: int) -> Content:
    import httpx

    name = _without_secrets(url)
    # The body is read raw, so that `unpack` alone inflates it, within its limits.
    headers = {"User-Agent": f"Houseguest/{VERSION}", "Accept-Encoding": "identity"}
    deadline, body = time.monotonic() + SECONDS, bytearray()
    try:
        with (
            httpx.Client(headers=headers, timeout=SECONDS / 2, max_redirects=5) as client,
            client.stream("GET", url, follow_redirects=True) as response,
        ):
            _require_success(response, name)
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > limit:
                    break
                if time.monotonic() > deadline:
                    raise _failed(name, f"it took more than {SECONDS:g} seconds")
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        raise _failed(name, str(error) or type(error).__name__) from None
    return unpack(bytes(body), name, limit)


def _require_success(response: "httpx.Response", name: str) -> None:
    if response.status_code != 200:
        raise _failed(name, f"the server answered with status {response.status_code}")


def _without_secrets(url: str) -> str:
    scheme, _, rest = url.partition("?")[0].partition("://")
    authority, slash, path = rest.partition("/")
    return f"{scheme}://{authority.rpartition('@')[2]}{slash}{path}"


def _failed(name: str, cause: str) -> UserError:
    return Place(name).error(
        f"the list could not be fetched ({cause})",
        "Check the address and try again, or save the list and name the file.",
    )
