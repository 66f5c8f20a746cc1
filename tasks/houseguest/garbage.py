"""Python's cycle collector, set for processes that hold a great many long-lived objects."""

import gc

_YOUNG_OBJECTS = 50_000


def collect_seldom() -> None:
    """By default it runs every 700 new objects, and so walks a large edition over and over."""
    gc.set_threshold(_YOUNG_OBJECTS, 20, 20)
