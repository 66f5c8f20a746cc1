"""What counts as an answer, as written in a task. `houseguest.judging` applies these."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from houseguest.frozen import Frozen


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


def listed(value: object) -> object:
    """Lets one item be written without brackets."""
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[str, Field(min_length=1), AfterValidator(_not_blank)]


class ExactCheck(Frozen):
    type: Literal["exact"] = "exact"
    value: Text


class OneOfCheck(Frozen):
    type: Literal["one_of"] = "one_of"
    values: tuple[Text, ...] = Field(min_length=1)


class RegexCheck(Frozen):
    type: Literal["regex"] = "regex"
    value: Annotated[Text, AfterValidator(_compiles)]


class NumberCheck(Frozen):
    type: Literal["number"] = "number"
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a number check needs `min`, `max` or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`, so no answer could pass")
        return self


class PriceCheck(Frozen):
    type: Literal["price"] = "price"


class TextCheck(Frozen):
    type: Literal["text"] = "text"
    min_length: int = Field(default=1, ge=1)


class YesNoCheck(Frozen):
    """Without a value, the model judge decides whether the quote supports the answer."""

    type: Literal["yes_no"] = "yes_no"
    value: bool | None = None


class PageCheck(Frozen):
    """The final page: its URL contains `url`, and its text contains `text`."""

    type: Literal["page"] = "page"
    url: Text | None = None
    text: Text | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.url is None and self.text is None:
            raise ValueError("a page check needs `url`, `text` or both")
        return self


class AssistantBenchCheck(Frozen):
    type: Literal["assistantbench"] = "assistantbench"
    value: Text


class GaiaCheck(Frozen):
    type: Literal["gaia"] = "gaia"
    value: Text


class CriteriaCheck(Frozen):
    type: Literal["criteria"] = "criteria"
    text: Text


class SuiteCheck(Frozen):
    """Graded by a built-in suite's own rubric, into points or labels that enter no rate."""

    type: Literal["suite"] = "suite"
    suite: Literal["research", "source-fidelity"]
    item: Text


Check = Annotated[
    ExactCheck
    | OneOfCheck
    | RegexCheck
    | NumberCheck
    | PriceCheck
    | TextCheck
    | YesNoCheck
    | PageCheck
    | AssistantBenchCheck
    | GaiaCheck
    | CriteriaCheck
    | SuiteCheck,
    Field(discriminator="type"),
]


def needs_model(check: Check) -> bool:
    if isinstance(check, YesNoCheck):
        return check.value is None
    return isinstance(check, CriteriaCheck | SuiteCheck)
