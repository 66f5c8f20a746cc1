"""The agent's clock, which stands still while the wait is not the agent's doing."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class Clock:
    def __init__(self) -> None:
        self._spent = 0.0
        self._running_since: float | None = None
        self._holds = 1  # It starts stopped.
        self._moved = asyncio.Event()

    @property
    def elapsed(self) -> float:
        if self._running_since is None:
            return self._spent
        return self._spent + time.monotonic() - self._running_since

    def start(self) -> None:
        self._hold(-1)

    def stop(self) -> None:
        self._hold(+1)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()

    async def reaches(self, seconds: float) -> None:
        while (left := seconds - self.elapsed) > 0:
            self._moved.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(None if self._holds else left):
                    await self._moved.wait()

    def _hold(self, change: int) -> None:
        self._spent = self.elapsed
        self._holds += change
        self._running_since = None if self._holds else time.monotonic()
        self._moved.set()
