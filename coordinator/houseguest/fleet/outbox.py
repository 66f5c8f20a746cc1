"""Things that wait to be sent together."""

import asyncio
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")


class Outbox(Generic[T]):
    def __init__(self) -> None:
        self._items: list[T] = []
        self._filled = asyncio.Event()

    def put(self, item: T) -> None:
        self._items.append(item)
        self._filled.set()

    async def empty(self, patience: float | None = None) -> list[T]:
        """All that it holds, once it holds anything or `patience` seconds have passed."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                await self._filled.wait()
        self._filled.clear()
        items, self._items = self._items, []
        return items
