"""Where a run stands, for people and for metrics."""

from collections.abc import Mapping
from dataclasses import dataclass

from houseguest.scheduling.shard import State


@dataclass(frozen=True)
class Standing:
    running: int
    waiting: int
    """Episodes that this run has still to start, parked and paused ones included."""
    slots: int
    shards: Mapping[State, int]
    paused_agents: list[str]
    spent_usd: float
    store_up: bool
    width: int
    """The most sessions that could still be open at once."""
    seconds_left: float | None
