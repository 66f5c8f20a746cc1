"""A site as an edition knows it."""

from functools import cached_property

from houseguest.editions.domains import Url, site_of
from houseguest.frozen import Frozen


class Site(Frozen):
    url: Url
    vertical: str | None = None
    rank: int | None = None
    allow_post: tuple[str, ...] = ()
    customer: bool = False
    params: dict[str, str] = {}
    """Values for the `{placeholders}` of tasks that declare `params`."""
    source: str | None = None
    """The file that named this site. None when the edition itself did."""

    @cached_property
    def site(self) -> str:
        return site_of(self.url)
