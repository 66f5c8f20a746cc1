"""`houseguest sites`"""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from houseguest.cli.listings import print_columns, print_notes
from houseguest.cli.options import JsonOption


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A site list or an edition.")],
    as_json: JsonOption = False,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Keep the first N of each vertical.")
    ] = None,
    vertical: Annotated[
        str | None, typer.Option(metavar="NAME", help="The vertical of sites that have none.")
    ] = None,
    verticals: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A second file, of domains and verticals.")
    ] = None,
) -> None:
    """Show a site list as it is understood: one entry a site, in rank order."""
    from houseguest.editions.listing import list_sites

    listing = list_sites(file, top, vertical, verticals)
    if as_json:
        for site, url, group, rank, params in listing.sites:
            record = {"site": site, "url": url, "vertical": group, "rank": rank}
            sys.stdout.write(json.dumps(record | {"params": params} if params else record) + "\n")
    else:
        rows = ((each.rank, each.site, each.vertical, each.url) for each in listing.sites)
        print_columns(("RANK", "SITE", "VERTICAL", "URL"), rows)
    print_notes([*listing.notes, f"Sites: {len(listing.sites):,}."])
