"""An edition as its file gives it, before any site has been admitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from houseguest.editions.edition import Edition
from houseguest.editions.lists.entries import ListedSites, grouped
from houseguest.editions.sites import Site


@dataclass(frozen=True)
class Ranking:
    """The planner admits the first `top` sites of each vertical that will have us."""

    top: int
    candidates: Sequence[Site]
    """In rank order, one a site. A site that the edition holds anyway may be among them."""

    def by_vertical(self) -> Mapping[str | None, Sequence[Site]]:
        """Each vertical's candidates, without building a `Site` for every row of a long list."""
        if isinstance(self.candidates, ListedSites):
            return self.candidates.by_vertical()
        return grouped(self.candidates)

    def leaders(self) -> list[Site]:
        """The sites that are admitted if none is excluded."""
        return [site for sites in self.by_vertical().values() for site in sites[: self.top]]


@dataclass(frozen=True)
class Draft:
    path: Path
    edition: Edition
    """Its paths are absolute, and its sites are all those that are not subject to a `top`."""
    rankings: tuple[Ranking, ...] = ()
    agent_files: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """By agent, then by path relative to the edition file."""
    warnings: tuple[str, ...] = ()
