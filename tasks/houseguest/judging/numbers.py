"""Numbers and prices, as people write them."""

import math
import re
import unicodedata

# The spellings are tried in order, so `1,234` is a thousand and `1.234` is a little over one.
_NUMBER = re.compile(
    r"""
    (?P<minus>(?<![\w)-])-[$€£¥₹]?)?
    (?:
        (?P<commas>[1-9]\d{0,2}(?:,\d\d){0,5}(?:,\d{3})+(?!\d)(?:\.\d+)?)
      | (?P<dots>[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,}(?!\.?\d)))
      | (?P<spaces>[1-9]\d{0,2}(?:[ ']\d{3})+(?!\d)(?:[.,]\d+)?)
      | (?P<comma>\d+,(?:\d\d?|(?<=\b0,)\d+)(?!,?\d))
      | (?P<point>(?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?:[eE][+-]?\d{1,3}\b)?)
    )
    """,
    re.VERBOSE,
)
_SEPARATORS = {"commas": ",", "dots": ".", "spaces": " '", "comma": "", "point": ""}

_SIGNS = "".join(c for c in map(chr, range(0x10000)) if unicodedata.category(c) == "Sc")
_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|SGD|"
    "HKD|TWD|AED|SAR|ILS|THB|IDR|MYR|RUB|UAH|NGN|kr|zł|Kč|Rs"
)
_NAMES = "dollars?|euros?|pounds? sterling|pence|cents?|yen|yuan|rupees?|francs?|pesos?"
_PRICE = re.compile(
    rf"(?:[{_SIGNS}]|\b(?:{_CODES})\.?) ?\.?\d|\d ?(?:[{_SIGNS}円元]|(?:{_CODES}|{_NAMES})\b)",
    re.IGNORECASE,
)


def first_number(text: str) -> float | None:
    """The first number in a text that has been through `wording.plain`."""
    found = _NUMBER.search(text)
    if not found or not found.lastgroup:
        return None
    digits = found[found.lastgroup].translate(str.maketrans("", "", _SEPARATORS[found.lastgroup]))
    number = float(digits.replace(",", "."))
    return -number if found["minus"] else number


def bare_number(text: str) -> float | None:
    """The finite number that the whole text is, if it is one."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def has_price(text: str) -> bool:
    """Whether the text holds an amount beside a currency's sign, code or name."""
    return _PRICE.search(text) is not None


def written(number: float) -> str:
    return f"{number:.15g}"
