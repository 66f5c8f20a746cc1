"""A run from its first session to its last verdict: browsing, judging and progress together."""

import asyncio
from typing import TYPE_CHECKING

from houseguest.fleet.chores import Chores
from houseguest.fleet.parking import close_parked_shards
from houseguest.fleet.progress import Progress
from houseguest.fleet.run import Run
from houseguest.fleet.signals import draining_on_signals
from houseguest.scheduling.commands import Why

if TYPE_CHECKING:
    from houseguest.fleet.coordinator import Coordinator

_SHARDS_SURVEYED_PER_SECOND = 20_000


class Conductor:
    """Without a coordinator there is nothing to browse, and Ray is never started."""

    def __init__(self, run: Run, coordinator: "Coordinator | None", done_before: int) -> None:
        self._run = run
        self._coordinator = coordinator
        self._done_before = done_before
        self._interrupted = False

    async def conduct(self, progress: Progress) -> Why:
        ledger = self._run.ledger
        why: Why = "done"
        try:
            with draining_on_signals(self._drain):
                async with Chores() as chores:
                    self._show(progress)
                    chores.start(self._keep_showing(progress))
                    chores.start(ledger.keep_packing())
                    chores.start(ledger.judging.keep_judging(chores))
                    why = await self._coordinator.coordinate() if self._coordinator else "done"
                    if why != "store":
                        await close_parked_shards(self._run)
                        await ledger.judging.settle()
                        await ledger.pack()
        except asyncio.CancelledError:
            self._interrupted = True
        finally:
            ledger.close()
            self._show(progress)
            for name, *labels in [
                ["sessions_active"],
                ["workers", "ready"],
                ["workers", "starting"],
            ]:
                self._run.metrics.set(name, 0, *labels)
        return "interrupted" if self._interrupted else why

    def _drain(self) -> None:
        self._interrupted = True
        self._run.ledger.judging.close()
        if self._coordinator:
            self._coordinator.drain()

    async def _keep_showing(self, progress: Progress) -> None:
        while True:
            await asyncio.sleep(0.5 + len(self._run.plan.sites) / _SHARDS_SURVEYED_PER_SECOND)
            self._show(progress)

    def _show(self, progress: Progress) -> None:
        ledger, standing = self._run.ledger, self._run.scheduler.standing()
        ledger.judging.sessions = standing.slots
        if self._coordinator:
            self._coordinator.crew.width = standing.width
        self._run.metrics.show(standing)
        self._run.metrics.set("judge_queue", len(ledger.judging))
        done = self._done_before + ledger.results
        progress.show(done, standing, ledger.outcomes, len(ledger.judging))
