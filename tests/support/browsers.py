"""The browsers that this process has started."""

from contextlib import suppress

import psutil


def own_browsers():
    found = set()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if child.name().startswith("chrom") and "--remote-debugging-pipe" in child.cmdline():
                found.add(child)
    return found
