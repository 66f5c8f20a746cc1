"""`houseguest resample`: a seeded sample, run again to measure variance."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from houseguest.cli.options import EditionName, StoreOption
from houseguest.cli.rerun import OptOutLists
from houseguest.cli.run_options import with_run_options

if TYPE_CHECKING:
    from houseguest.fleet.options import RunOptions
    from houseguest.records.archive import Archive


@with_run_options(but=("sample",))
def command(
    name: EditionName,
    options: "RunOptions",
    sample: Annotated[int, typer.Option(metavar="N", min=1, help="How many episodes.")] = 50,
    seed: Annotated[
        int | None, typer.Option(metavar="S", help="Default: a new one for each resample.")
    ] = None,
    new: Annotated[
        bool, typer.Option("--new", help="Draw anew, even if the last resample is unfinished.")
    ] = False,
    store: StoreOption = None,
    opt_out: OptOutLists = None,
) -> None:
    """Run a seeded sample again, and show how many outcomes flip. The headline never changes."""
    from rich.console import Console

    from houseguest.fleet.launch import rerun_edition
    from houseguest.fleet.signals import INTERRUPTED
    from houseguest.records.archive import Archive
    from houseguest.records.results import read_results
    from houseguest.records.store import open_store
    from houseguest.reports.review.flips import print_flips

    archive = Archive(open_store(store), name)
    number = _resume_or_draw(archive, options, sample, seed, new)
    code = rerun_edition(archive, replace(options, resample=number, opt_out=tuple(opt_out or ())))
    if code != INTERRUPTED:
        print_flips(read_results(archive), number, Console())
    raise typer.Exit(code)


def _resume_or_draw(
    archive: "Archive", options: "RunOptions", size: int, seed: int | None, new: bool
) -> int:
    from houseguest.fleet.lock import RunLock
    from houseguest.gate.keys import SigningKey
    from houseguest.judging.selection import Selection
    from houseguest.records.results import read_results
    from houseguest.scheduling.resampling import draw, unfinished

    with RunLock(archive, archive.plan().edition.settings.etiquette):
        results = read_results(archive)
        plan = results.plan
        if not new and (number := unfinished(results)):
            print(f"Resuming resample {number}. --new would draw another.", file=sys.stderr)
            return number
        part = Selection.of(plan, options.shards, options.tasks, options.agents)
        resamples = (*plan.resamples, draw(results, part, size, seed))
        SigningKey.load(plan.edition.settings.identity)  # Without it, nothing drawn could run.
        archive.put_plan(plan.model_copy(update={"resamples": resamples}))
        return len(resamples)
