"""A task: what is asked, where, and what counts as an answer."""

import re
from typing import Annotated, Self
from urllib.parse import urljoin, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from houseguest.editions.checks import Check, CriteriaCheck, Text, listed, needs_model
from houseguest.editions.domains import canonical_url, site_of
from houseguest.editions.names import Id
from houseguest.editions.settings import TaskLimits
from houseguest.editions.sites import Site
from houseguest.frozen import Frozen


def _path_or_url(text: str) -> str:
    text = text.strip()
    if urlsplit(text).scheme or text.startswith("//"):
        if not text.lower().startswith(("http://", "https://")):
            raise ValueError(f"{text!r} is neither a path, such as /help, nor an http(s) URL")
        return canonical_url(text)
    if text.lower().startswith("www."):
        raise ValueError(f"{text!r} would be read as a path: put https:// before it")
    return text


class ReferenceStep(Frozen):
    """One step of a known-good path."""

    goto: Annotated[Text, AfterValidator(_path_or_url)] | None = None
    click: Text | None = None
    wait: float | None = Field(default=None, ge=0)
    read: Text | None = None
    quote: Text | None = None
    """A CSS selector whose text is the quoted sentence."""
    answer: Text | None = None
    """The answer itself, where no element spells it out (a yes or a no)."""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError("a step is exactly one of goto, click, wait, read, quote and answer")
        return self


class Task(Frozen):
    id: Id
    ask: Text
    check: Annotated[tuple[Check, ...], Field(min_length=1), BeforeValidator(listed)]
    site: Annotated[str, AfterValidator(site_of)] | None = None
    verticals: Annotated[tuple[str, ...], BeforeValidator(listed)] = ()
    roam: bool = False
    start: Annotated[str, AfterValidator(_path_or_url)] | None = None
    reference: tuple[ReferenceStep, ...] = ()
    limits: TaskLimits = TaskLimits()
    family: str | None = None
    group: str | None = None
    suite: str | None = None
    params: dict[str, str] = {}
    """Defaults for `{placeholders}` in `ask` and criteria. A site's `params` replace them."""
    browse: bool = True
    """False gives the agent no browser tools."""
    confidential: bool = False
    """True keeps the question, the answers and the trace out of every report."""

    @model_validator(mode="after")
    def _has_one_scope(self) -> Self:
        if sum([self.site is not None, bool(self.verticals), self.roam]) > 1:
            raise ValueError("give only one of `site`, `verticals` and `roam`")
        if self.roam and self.start is not None:
            raise ValueError("a `roam` task starts from a blank page, so it takes no `start`")
        if not self.browse and not self.roam:
            raise ValueError("a task with `browse: false` visits no site, so it needs `roam: true`")
        return self

    @property
    def needs_model(self) -> bool:
        return any(needs_model(check) for check in self.check)

    def start_url(self, site: Site) -> str:
        return urljoin(site.url, self.start) if self.start else site.url

    def on(self, site: Site | None) -> Self:
        """This task with its placeholders filled in for one site."""
        if not self.params:
            return self
        given = site.params if site else {}
        values = {name: given.get(name, default) for name, default in self.params.items()}

        def fill(text: str) -> str:
            return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), text)

        checks = tuple(
            CriteriaCheck(text=fill(check.text)) if isinstance(check, CriteriaCheck) else check
            for check in self.check
        )
        return self.model_copy(update={"ask": fill(self.ask), "check": checks, "params": {}})
