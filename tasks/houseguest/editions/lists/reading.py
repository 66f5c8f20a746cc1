"""Reads a site list into one entry a site, in rank order."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from houseguest.editions.domains import site_of
from houseguest.editions.edition import Source
from houseguest.editions.files.content import read_content
from houseguest.editions.files.place import Place, shown
from houseguest.editions.lists.addresses import read_address, without_comment
from houseguest.editions.lists.entries import Entry, ListedSites, Verticals
from houseguest.editions.lists.layout import Layout, layout_of
from houseguest.editions.lists.ranks import NO_VALUE, read_rank
from houseguest.editions.sources import source_of


@dataclass(frozen=True)
class SiteList:
    sites: ListedSites
    sources: tuple[Source, ...]
    """The list, then the file of verticals if there is one."""


def read_site_list(
    path: Path,
    *,
    vertical: str | None = None,
    verticals: Path | None = None,
    name: str | None = None,
    date: str | None = None,
    spellings: Verticals | None = None,
) -> SiteList:
    """A site's vertical comes from its own row, else from `verticals`, else from `vertical`."""
    spellings = spellings or Verticals()
    content = read_content(path)
    layout = layout_of(content)
    entries, notes = _one_a_site(layout, spellings)
    others = []
    if verticals:
        known, other = _read_verticals(verticals, spellings)
        entries = [e if e.vertical else e._replace(vertical=known.get(e.site)) for e in entries]
        others.append(other)
    if vertical:
        default = spellings.spelling(vertical)
        entries = [e if e.vertical else e._replace(vertical=default) for e in entries]
    if 0 < (without := sum(not e.vertical for e in entries)) < len(entries) + bool(verticals):
        notes.append(f"Sites with no vertical, which form a group of their own: {without:,}.")
    source = source_of(content, "sites", layout.format, notes, name=name, date=date)
    return SiteList(ListedSites(entries, source.name), (source, *others))


def _one_a_site(layout: Layout, spellings: Verticals) -> tuple[list[Entry], list[str]]:
    """Keeps each site's best-ranked row, and among equals its first."""
    best: dict[str, Entry] = {}
    repeats = 0
    for _, entry in _entries(layout, spellings):
        if (held := best.setdefault(entry.site, entry)) is not entry:
            repeats += 1
            kept, other = (entry, held) if _order(entry) < _order(held) else (held, entry)
            best[entry.site] = kept._replace(vertical=kept.vertical or other.vertical)
    if not best:
        raise Place(layout.name).error("the list holds no sites", "Add rows under its header.")
    notes = list(layout.notes)
    if repeats:
        notes.append(f"Rows left out because their site is already listed: {repeats:,}.")
    if layout.rank is not None and (unranked := sum(e.rank is None for e in best.values())):
        notes.append(f"Sites with no rank, which come last: {unranked:,}.")
    return sorted(best.values(), key=_order), notes


def _order(entry: Entry) -> float:
    return float("inf") if entry.rank is None else entry.rank


def _entries(layout: Layout, spellings: Verticals) -> Iterator[tuple[int, Entry]]:
    for line, cells in layout.rows:
        try:
            url, host = read_address(_first_filled(cells, layout.addresses))
            rank = None if layout.rank is None else read_rank(cells[layout.rank])
        except ValueError as error:
            raise Place(layout.name, line).error(
                str(error), "Correct the line, or open it with # to leave it out."
            ) from None
        vertical = None if layout.vertical is None else _vertical(cells[layout.vertical], spellings)
        params = {name: cells[at] for name, at in layout.params.items() if cells[at]}
        yield line, Entry(site_of(host), url, vertical, rank, params or None)


def _first_filled(cells: list[str], columns: list[int]) -> str:
    for at in columns:
        if cells[at]:
            return cells[at]
    return ""


def _vertical(cell: str, spellings: Verticals) -> str | None:
    cell = without_comment(cell)
    return None if cell.casefold() in NO_VALUE else spellings.spelling(cell)


def _read_verticals(path: Path, spellings: Verticals) -> tuple[dict[str, str], Source]:
    content = read_content(path)
    layout = layout_of(content)
    if layout.vertical is None:
        raise Place(layout.name).error(
            "it has no column of verticals", "Give it the columns domain and vertical."
        )
    known: dict[str, str] = {}
    for line, entry in _entries(layout, spellings):
        if entry.vertical and known.setdefault(entry.site, entry.vertical) != entry.vertical:
            raise Place(layout.name, line).error(
                f"{entry.site} is {shown(entry.vertical)} here, {shown(known[entry.site])} above",
                "Give each site one vertical. Subdomains belong to their site.",
            )
    return known, source_of(content, "sites", "verticals", layout.notes)
