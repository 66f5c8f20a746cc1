"""The key directory and the bot's page as files, for a host that runs no code of ours."""

import posixpath
import time
from datetime import UTC, datetime
from pathlib import Path

from houseguest.errors import UserError
from houseguest.gate.identity.directory import Directory

LIFETIME = 90 * 24 * 3600


def write_site(directory: Directory, out: Path) -> str:
    """Returns what the operator needs to know about it."""
    if not directory.authority:
        raise UserError(
            "The directory is signed for the host that serves it, and none was named.",
            "Give the edition file, or --url with the address of the bot's page.",
        )
    now = time.time()
    headers = directory.headers(directory.authority, now, LIFETIME)
    lines = "".join(f"  {name}: {value}\n" for name, value in headers.items())
    page = directory.page_path
    contents = dict.fromkeys(directory.paths, directory.body) | {
        "/_headers": "".join(f"{path}\n{lines}" for path in sorted(directory.paths)).encode(),
        page if page.endswith((".html", ".htm")) else f"{page}/index.html": directory.page.encode(),
    }
    try:
        for path, data in contents.items():
            file = out / posixpath.normpath(path).lstrip("/")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
    except OSError as error:
        cause = f"{error.filename} cannot be written: {error.strerror}."
        raise UserError(cause, "Give --out a folder that you can write to.") from None
    return (
        f"Wrote {out}. Publish it at {directory.authority} with the headers in {out / '_headers'}, "
        f"and write it again before {datetime.fromtimestamp(now + LIFETIME, UTC):%Y-%m-%d}."
    )
