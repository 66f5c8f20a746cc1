"""The line of shards: the longest first, of those whose pause is over."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable
from itertools import count

from houseguest.scheduling.shard import Shard, State

_FIRST_GUESS_SECONDS = 30.0

_Place = tuple[float, int, Shard]


class Line:
    def __init__(self, shards: Iterable[Shard]) -> None:
        self.states: Counter[State] = Counter()
        self.typical_seconds = _FIRST_GUESS_SECONDS
        self._tickets = count(1)
        self._ready: list[_Place] = []
        self._asleep: list[_Place] = []
        self._stalled: list[Shard] = []
        self._sessions = 0
        self._seconds = 0.0
        for shard in shards:
            self.states[shard.state] += 1
            self.join(shard)

    @property
    def next_wake(self) -> float:
        return self._asleep[0][0] if self._asleep else math.inf

    def mark(self, shard: Shard, state: State) -> None:
        """Change a shard's state, which takes it out of the line."""
        self.states[shard.state] -= 1
        self.states[state] += 1
        shard.state, shard.ticket = state, next(self._tickets)

    def join(self, shard: Shard) -> None:
        self.mark(shard, "ready")
        heapq.heappush(self._ready, self._place(shard))

    def sleep(self, shard: Shard, state: State, until: float) -> None:
        self.mark(shard, state)
        heapq.heappush(self._asleep, (until, shard.ticket, shard))

    def stall(self, shard: Shard) -> None:
        self.mark(shard, "stalled")
        self._stalled.append(shard)

    def unstall(self) -> None:
        while self._stalled:
            if (shard := self._stalled.pop()).state == "stalled":
                self.join(shard)

    def wake(self, now: float) -> None:
        while self._asleep and self._asleep[0][0] <= now:
            _, ticket, shard = heapq.heappop(self._asleep)
            if ticket == shard.ticket:
                self.join(shard)

    def pop(self) -> Shard | None:
        while self._ready:
            _, ticket, shard = heapq.heappop(self._ready)
            if ticket == shard.ticket:
                return shard
        return None

    def time(self, shard: Shard, seconds: float) -> None:
        """Learn from a session. Every place rests on one estimate, revised as the count doubles."""
        shard.sessions += 1
        shard.seconds += seconds
        self._sessions += 1
        self._seconds += seconds
        if self._sessions.bit_count() == 1:
            self.typical_seconds = self._seconds / self._sessions
            self._ready = [self._place(s) for _, ticket, s in self._ready if ticket == s.ticket]
            heapq.heapify(self._ready)

    @property
    def mean_seconds(self) -> float | None:
        return self._seconds / self._sessions if self._sessions else None

    def _place(self, shard: Shard) -> _Place:
        return -shard.work(self.typical_seconds), shard.ticket, shard
