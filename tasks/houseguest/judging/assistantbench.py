"""AssistantBench's partial credit, from 0 to 1. The gold's form picks the rule."""

import json
import math
import re
import string
from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic import JsonValue

from houseguest.judging.numbers import bare_number

PASS = 0.5

T = TypeVar("T")
Row = dict[str, JsonValue]

_UNITS = re.compile(r"[$%]|sqft| square kilometers")
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def score(answer: str, gold: str) -> float:
    given = _decoded(answer)
    lines = [line for line in gold.split("\n") if line.strip()]
    if given is None or not lines or not answer.strip():
        return 0.0
    if len(lines) == 1 and (number := _amount(lines[0])) is not None:
        only = given[0] if isinstance(given, list) and len(given) == 1 else given
        return _closeness(_amount(only), number)
    if wanted := _rows([_decoded(line) for line in lines]):
        return _best_pairing(_given_rows(given, answer), wanted, _row_score)
    return _text_score(given, [*lines])


def _decoded(text: str) -> JsonValue:
    try:
        value: JsonValue = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return value


def _amount(value: JsonValue) -> float | None:
    """As in the benchmark's own scorer, a comma is a decimal point."""
    if isinstance(value, str | int | float):
        return bare_number(_UNITS.sub(" ", str(value)).replace(",", "."))
    return None


def _closeness(given: float | None, wanted: float) -> float:
    if given is None or min(given, wanted) < 0 < max(given, wanted):
        return 0.0
    smaller, larger = sorted(abs(number) or 1e-4 for number in (given, wanted))
    return max(0.0, 1 - math.log(larger / smaller))


def _text_score(given: JsonValue, wanted: JsonValue) -> float:
    def bags(value: JsonValue) -> list[frozenset[str]]:
        return [_tokens(str(item)) for item in (value if isinstance(value, list) else [value])]

    return _best_pairing(bags(given), bags(wanted), _token_score)


def _tokens(text: str) -> frozenset[str]:
    words: list[str] = []
    for piece in re.split("[ -]", text.lower()):
        bare = piece if bare_number(piece) is not None else piece.translate(_NO_PUNCTUATION)
        number = bare_number(bare)
        words += _ARTICLES.sub(" ", bare).split() if number is None else [str(number)]
    return frozenset(words)


def _token_score(given: frozenset[str], wanted: frozenset[str]) -> float:
    numbers = {word for word in wanted if bare_number(word) is not None}
    if numbers and not numbers & given:
        return 0.0
    return 2 * len(given & wanted) / (len(given) + len(wanted)) if given or wanted else 1.0


def _rows(values: Sequence[JsonValue]) -> list[Row]:
    """The values if every one is a row, else nothing."""
    rows = [value for value in values if isinstance(value, dict)]
    return rows if len(rows) == len(values) else []


def _given_rows(given: JsonValue, answer: str) -> list[Row]:
    if isinstance(given, str):
        return _rows([_decoded(line) for line in answer.split("\n") if line.strip()])
    return _rows(given if isinstance(given, list) else [given])


def _row_score(given: Row, wanted: Row) -> float:
    """The F1 of the values' mean score over the gold's keys and over the row's own."""
    total = sum(_value_score(given[key], wanted[key]) for key in wanted if key in given)
    return 2 * total / (len(given) + len(wanted)) if total else 0.0


def _value_score(given: JsonValue, wanted: JsonValue) -> float:
    if (number := _amount(wanted)) is not None:
        return _closeness(_amount(given), number)
    if _amount(given) is not None or type(given) is not type(wanted):
        return 0.0
    return _text_score(given, wanted)


def _best_pairing(given: Sequence[T], wanted: Sequence[T], rate: Callable[[T, T], float]) -> float:
    """Items are matched one to one for the best sum, which is spread over the longer side."""
    if not given or not wanted:
        return 0.0
    table = [[rate(item, gold) for item in given] for gold in wanted]
    if min(len(given), len(wanted)) == 1:
        total = max(map(max, table))
    else:
        from scipy.optimize import linear_sum_assignment

        pairs = zip(*linear_sum_assignment(table, maximize=True), strict=True)
        total = sum(table[row][column] for row, column in pairs)
    return total / max(len(given), len(wanted))
