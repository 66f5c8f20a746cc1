"""One suite's part of the report's front page."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pydantic import JsonValue

from houseguest.reports import wording


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    html: Markup
    summary: JsonValue


def render(template: str, /, **values: object) -> Markup:
    return Markup(templates().get_template(template).render(values))


@cache
def templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (wording.percent, wording.number, wording.spoken, wording.listed, wording.counted)
    environment.filters.update({each.__name__: each for each in filters})
    environment.globals["percent_range"] = wording.percent_range
    return environment
