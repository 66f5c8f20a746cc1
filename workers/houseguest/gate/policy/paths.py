"""A path as the most forgiving server would read it. Rules must hold for this reading too."""

import posixpath
import re
from urllib.parse import unquote

_AMBIGUOUS = re.compile(r"[%;\\]|/[./]")
_DECODINGS = 3


def plain_path(path: str) -> str:
    """Decoded, and without `;` parameters, backslashes, doubled slashes or dot segments."""
    if not _AMBIGUOUS.search(path):
        return path
    for _ in range(_DECODINGS):
        path = unquote(path)
    path = re.sub(r";[^/]*", "", path.replace("\\", "/"))
    plain = posixpath.normpath("/" + path.lstrip("/"))
    return plain.rstrip("/") + "/" if path.endswith(("/", "/.", "/..")) else plain


def path_and_query(url: str) -> str:
    """What follows the origin of an absolute URL, without any fragment."""
    rest = re.sub(r"^\w+://[^/?#]*", "", url).partition("#")[0]
    return rest if rest.startswith("/") else f"/{rest}"
