"""Memory with 32 sessions open, all waiting on a model, wave after wave.

The stand-in model holds its replies until every session is waiting, and the PSS of the whole
run is read then: the browser, the worker, the coordinator and Ray.
"""

import asyncio

from benchmarks.figures import pss_mb, spread
from benchmarks.shop import shops
from tests.support.messages_api import MessagesApi, say

SESSIONS = 32


def measure(waves: int = 32, engine: str = "chromium") -> dict[str, object]:
    readings: list[float] = []
    all_waiting = asyncio.Barrier(SESSIONS)

    async def reply(request: object) -> list[object]:
        if await all_waiting.wait() == 0:
            await asyncio.sleep(2)
            readings.append(await asyncio.to_thread(pss_mb, process.pid) / SESSIONS)
        await all_waiting.wait()
        return [say("ANSWER: $12.50\nBLOCKED: no")]

    api = MessagesApi(reply).start()
    agents = [{"id": "model", "kind": "claude", "model": "claude-sonnet-5-6", "engine": engine}]
    with shops(SESSIONS) as served:
        command = served.run_command(SESSIONS, agents=agents, repeats=waves, etiquette={"pause": 0})
        process = served.start(command, **api.environment)
        served.finish(process)
    api.stop()
    quarter = max(1, waves // 4)
    return {
        "episodes": SESSIONS * len(readings),
        "mb_a_session": spread(readings),
        "first_quarter": spread(readings[:quarter]),
        "last_quarter": spread(readings[-quarter:]),
        "each_wave": [round(reading) for reading in readings],
    }
