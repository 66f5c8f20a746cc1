"""A wait with a time limit, at a fraction of the cost of `asyncio.timeout` round an `Event`."""

import asyncio


class Bell:
    def __init__(self) -> None:
        self._listeners: list[asyncio.Future[bool]] = []

    async def heard(self, seconds: float) -> bool:
        """Whether it rang for this listener within the time."""
        loop = asyncio.get_running_loop()
        listener: asyncio.Future[bool] = loop.create_future()
        self._listeners.append(listener)
        timer = loop.call_later(seconds, _wake, listener, False)
        try:
            return await listener
        finally:
            timer.cancel()
            self._listeners.remove(listener)

    def ring(self) -> None:
        """Wake the listener that has waited longest, if there is one."""
        for listener in self._listeners:
            if not listener.done():
                listener.set_result(True)
                return


def _wake(listener: asyncio.Future[bool], rang: bool) -> None:
    if not listener.done():
        listener.set_result(rang)
