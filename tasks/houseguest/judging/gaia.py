"""GAIA's quasi-exact match."""

import re
import string

from houseguest.judging.numbers import bare_number

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_NO_UNITS = str.maketrans("", "", "$%,")
_LIST_SEPARATOR = re.compile("[,;]")


def matches(answer: str, gold: str) -> bool:
    """The gold's form picks the rule: a number, an ordered list, or text."""
    if bare_number(gold) is not None:
        return _same_item(answer, gold)
    if _LIST_SEPARATOR.search(gold):
        given, wanted = _LIST_SEPARATOR.split(answer), _LIST_SEPARATOR.split(gold)
        return len(given) == len(wanted) and all(map(_same_item, given, wanted))
    given_text, wanted_text = (_squeezed(t).translate(_NO_PUNCTUATION) for t in (answer, gold))
    return bool(answer.strip()) and given_text == wanted_text


def _same_item(answer: str, gold: str) -> bool:
    if (number := bare_number(gold)) is not None:
        return bare_number(answer.translate(_NO_UNITS)) == number
    return _squeezed(answer) == _squeezed(gold)


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())
