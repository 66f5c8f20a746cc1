"""CPU for each episode, beside scripts that have no manners.

Each contender loads the page, reads it and takes a screenshot, two at a time. The reading is the
CPU time of its whole process tree between two of the site's page requests, so start-up is apart.
"""

import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.figures import cpu_seconds, spread
from benchmarks.shop import IMAGES, SCRIPTS, STYLES, Shops, shops
from houseguest.browser.engines import find_browser
from houseguest.editions.agents import Engine

SITES, CONCURRENCY = 4, 2
WARM_UP, MEASURED, TAIL = 4, 24, 4
PEERS = Path(__file__).with_name("peers")
CRAWLEE_PYTHON = Path(__file__).parents[1] / ".tools/crawlee/bin/python"
CONTENDERS: tuple[tuple[str, Engine], ...] = (
    ("houseguest", "chromium"),
    ("playwright", "chromium"),
    ("crawlee", "chromium"),
    ("houseguest", "headless-shell"),
    ("playwright", "headless-shell"),
    ("houseguest", "lightpanda"),
)


class Stopwatch:
    def __init__(self) -> None:
        self.reset(0)

    def reset(self, pid: int) -> None:
        self.pid, self.visits = pid, 0
        self.readings: list[float] = []

    def visited(self) -> None:
        if self.visits in (WARM_UP, WARM_UP + MEASURED):
            self.readings.append(cpu_seconds(self.pid))
        self.visits += 1


def _command(served: Shops, contender: str, engine: Engine) -> list[str]:
    repeats = (WARM_UP + MEASURED + TAIL) // SITES
    if contender == "houseguest":
        agents = [{"id": "control", "kind": "reference", "engine": engine}]
        return served.run_command(
            CONCURRENCY, agents=agents, repeats=repeats, etiquette={"pause": 0}
        )
    script = {
        "playwright": [sys.executable, PEERS / "playwright_loop.py"],
        "crawlee": [CRAWLEE_PYTHON, PEERS / "crawlee_crawler.py"],
    }[contender]
    urls = [site.url for site in served.sites] * repeats
    return [*map(str, script), str(find_browser(engine)), str(CONCURRENCY), *urls]


def _once(served: Shops, watch: Stopwatch, contender: str, engine: Engine) -> float:
    for site in served.sites:
        site.hits.clear()
    process = served.start(_command(served, contender, engine))
    watch.reset(process.pid)
    served.finish(process)
    assert watch.visits == WARM_UP + MEASURED + TAIL, "an episode was lost or retried"
    assets = sum(hit.path not in ("/", "/robots.txt") for s in served.sites for hit in s.hits)
    # Lightpanda draws nothing, and so asks for no images or styles.
    wanted = SCRIPTS if engine == "lightpanda" else IMAGES + SCRIPTS + STYLES
    assert assets >= watch.visits * wanted, "part of the page was not loaded"
    return (watch.readings[1] - watch.readings[0]) / MEASURED


def measure(
    rounds: int = 5, contenders: tuple[tuple[str, Engine], ...] = CONTENDERS
) -> dict[str, object]:
    watch = Stopwatch()
    seconds: dict[tuple[str, Engine], list[float]] = defaultdict(list)
    with shops(SITES, watch.visited) as served:
        for _ in range(rounds):
            for contender in contenders:
                seconds[contender].append(_once(served, watch, *contender))
    return {
        "cpu_seconds": {" on ".join(who): spread(readings) for who, readings in seconds.items()},
        "houseguest_over": {
            f"{peer} on {engine}": spread(
                [a / b for a, b in zip(seconds["houseguest", engine], theirs, strict=True)]
            )
            for (peer, engine), theirs in seconds.items()
            if peer != "houseguest"
        },
    }
