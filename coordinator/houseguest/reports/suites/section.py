"""One suite's part of the report's front page."""

from dataclasses import dataclass
from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader
from markupsafe import Markup
from pydantic import JsonValue

from houseguest.reports.pages.environment import environment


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
    """The report's own filters, escaping and macros, with this package's templates."""
    loaders = [PackageLoader(f"houseguest.reports.{name}") for name in ("suites", "pages")]
    return environment().overlay(loader=ChoiceLoader(loaders))
