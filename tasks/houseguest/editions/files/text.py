"""The one way that bytes from a user become text."""

import codecs
import re
from pathlib import Path

from houseguest.editions.files.content import MAX_BYTES, Content, read_content
from houseguest.editions.files.place import Place

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_OTHER_KINDS = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected office file",
    b"%PDF-": "a PDF",
    b"PAR1": "a Parquet file",
    b"{\\rtf": "rich text",
}
_UTF8_LETTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\x84][\x80-\xbf]")
# Western text has accents here and there. Whole words of them are some other code page.
_NOT_WESTERN = re.compile(rb"[\xa1-\xff]{5}|(?:[\x81-\x9f][\x40-\xfc]){4}")
_WEB_PAGE = re.compile(r"\s*<(!doctype|html|head|body|\?xml|!--|title|h1|meta|script)", re.I)
_SAVE_AGAIN = "Save the file as UTF-8 text."


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return text_of(read_content(path, limit))


def text_of(content: Content) -> str:
    if content.is_workbook:
        raise Place(content.name).error("this is a spreadsheet, not text", _SAVE_AGAIN)
    return decode_text(content.data, content.name)


def decode_text(data: bytes, name: str) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, without byte-order marks, with `\\n` line ends."""
    for opening, kind in _OTHER_KINDS.items():
        if data.startswith(opening):
            raise Place(name).error(
                f"this is {kind}, which is not read", "Save it as CSV, JSON Lines or xlsx."
            )
    text = _decode(data, name).replace("\ufeff", "").rstrip("\x1a")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if (at := text.find("\0")) >= 0:
        raise Place(name, text.count("\n", 0, at) + 1).error(
            "this is binary data, or text in two encodings", _SAVE_AGAIN
        )
    return _without_fence(text)


def _without_fence(text: str) -> str:
    """Text pasted from a chat or a wiki keeps its code fence. The lines keep their numbers."""
    if not text[:50].lstrip().startswith("```") or text.count("```") != 2:
        return text
    before, inside, after = text.split("```")
    _, newline, body = inside.partition("\n")
    return text if after.strip() else before + newline + body


def refuse_web_page(text: str, name: str) -> None:
    """A failed download often leaves an error page where the data should be."""
    if _WEB_PAGE.match(text):
        raise Place(name, 1).error(
            "this is a web page (HTML or XML), not a list",
            "Use the address of the raw file, and check that it needs no login.",
        )


def _decode(data: bytes, name: str) -> str:
    declared = next((codec for mark, codec in _MARKS if data.startswith(mark)), None)
    codec = declared or _unmarked_utf16(data) or "utf-8"
    try:
        return data.decode(codec)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(codec, "replace").count("\n") + 1
    if not declared and codec == "utf-8" and (text := _windows_1252(data)) is not None:
        return text
    raise Place(name, line).error(
        "the text is not all UTF-8, UTF-16 or Windows-1252, so its letters are unknown", _SAVE_AGAIN
    )


def _unmarked_utf16(data: bytes) -> str | None:
    even, odd = data[0:400:2], data[1:400:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        return "utf-16-le"
    if even.count(0) > len(even) / 2 > odd.count(0):
        return "utf-16-be"
    return None


def _windows_1252(data: bytes) -> str | None:
    if _UTF8_LETTER.search(data) or _NOT_WESTERN.search(data):
        return None
    try:
        return data.decode("cp1252")
    except UnicodeDecodeError:
        return None
