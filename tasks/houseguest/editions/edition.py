"""An edition with its files read and its suites expanded."""

from datetime import datetime
from typing import Literal

from houseguest.editions.agents import AgentSpec
from houseguest.editions.domains import origin_of
from houseguest.editions.settings import Settings
from houseguest.editions.sites import Site
from houseguest.editions.tasks import Task
from houseguest.frozen import Frozen


class Source(Frozen):
    """A file that an edition drew on, for the method page."""

    role: Literal["sites", "tasks", "results"]
    name: str
    format: str
    sha256: str
    dated: str | None = None
    """The source's own date, where it is known."""
    read_at: datetime
    notes: tuple[str, ...] = ()
    """What was left out, and why."""


class Edition(Frozen):
    settings: Settings
    sites: tuple[Site, ...]
    tasks: tuple[Task, ...]
    agents: tuple[AgentSpec, ...]
    sources: tuple[Source, ...] = ()

    def private_origins(self) -> frozenset[str]:
        """Origins that may resolve to a private address: only those that the operator wrote."""
        written = (origin_of(site.url) for site in self.sites if site.source is None)
        return frozenset((*written, *self.settings.etiquette.allow_private))
