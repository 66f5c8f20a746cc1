"""Readings of a process tree, and how repeated readings are given."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from statistics import median

import psutil


def spread(readings: Sequence[float]) -> dict[str, float]:
    figures = {"median": median(readings), "low": min(readings), "high": max(readings)}
    return {name: round(figure, 3) for name, figure in figures.items()}


def tree(pid: int) -> Iterator[psutil.Process]:
    root = psutil.Process(pid)
    yield root
    yield from root.children(recursive=True)


def cpu_seconds(pid: int) -> float:
    """User and system time of a process and all below it, those that have ended included."""
    total = 0.0
    for process in tree(pid):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def pss_mb(pid: int) -> float:
    total = 0
    for process in tree(pid):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6
