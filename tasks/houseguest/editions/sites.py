"""A site as an edition knows it."""

from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator
from pydantic.json_schema import SkipJsonSchema

from houseguest.editions.checks import listed
from houseguest.editions.domains import Url, site_of
from houseguest.frozen import Frozen


def _paths(paths: tuple[str, ...]) -> tuple[str, ...]:
    for path in paths:
        if not path.startswith("/"):
            raise ValueError(f"{path!r} is not a path: open it with a slash, as in /api/search")
    return paths


class Site(Frozen):
    url: Url
    vertical: str | None = None
    rank: int | None = None
    allow_post: Annotated[tuple[str, ...], BeforeValidator(listed), AfterValidator(_paths)] = ()
    customer: bool = False
    params: dict[str, str] = {}
    """Values for the `{placeholders}` of tasks that declare `params`."""
    source: str | None = None
    """The file that named this site. None when the edition itself did."""
    name: SkipJsonSchema[str | None] = None
    """What imported results call a site, where that is no domain. An edition file never sets it."""

    @cached_property
    def site(self) -> str:
        return self.name or site_of(self.url)
