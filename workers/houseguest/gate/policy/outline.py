"""Trims a page to what wall rules need, so that no page can keep the HTML parser busy.

The parser takes quadratic time on deep nesting, on thousands of attributes and on unclosed
formatting elements: 300 kB of `<div>` would hold a worker, and its leases, for ten seconds.
"""

import re

_MOST_WORDS = 8_000
_CODE = re.compile(rb"(<(script|style)\b[^<>]*+>).*?(?=</\2|\Z)", re.DOTALL | re.IGNORECASE)
_FORMATTING = re.compile(
    rb"(</?)(b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])", re.IGNORECASE
)
_FIRST_WORDS = re.compile(rb"""(?:[\s"'/<>]*+[^\s"'/<>]*+){0,%d}+""" % _MOST_WORDS)


def outline(html: bytes) -> tuple[str, bool]:
    """The start of a page without the text of its scripts and styles, and whether that is all."""
    bare = _CODE.sub(rb"\1", html)
    start = match[0] if (match := _FIRST_WORDS.match(bare)) else b""
    return _FORMATTING.sub(rb"\1span", start).decode(errors="replace"), len(start) == len(bare)
