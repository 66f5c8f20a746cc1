"""Waits for its standard input to close, then clears away a scratch folder and its users.

It is run as a script, and holds the far end of a pipe from its owner, so it acts however the
owner died.
"""

import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

_ROUNDS = 50


def sweep(folder: str) -> None:
    """Kill every other process that was started with this folder, then remove the folder."""
    for _ in range(_ROUNDS):
        if not (users := _users_of(folder)):
            break
        for process in users:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.05)
    shutil.rmtree(folder, ignore_errors=True)


def _users_of(folder: str) -> set[psutil.Process]:
    """A process that is older than the folder's name, such as the user's shell, is never one."""
    born = int(Path(folder).name.split("-")[1], 16) - 1
    users = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            may_be = process.pid != os.getpid() and process.create_time() >= born
            if may_be and _uses(process, folder):
                users |= {process, *process.children(recursive=True)}
    return users


def _uses(process: psutil.Process, folder: str) -> bool:
    """Chromium and Ray write over their environment, so their other traces count too."""
    environment = process.environ()
    if any(environment.get(name, "").startswith(folder) for name in ("TMPDIR", "HOME")):
        return True
    title = " ".join(process.cmdline())
    if title.startswith("ray::"):
        return any(file.path.startswith(folder) for file in process.open_files())
    return f"--user-data-dir={folder}" in title


if __name__ == "__main__":
    # Ray kills a worker's children with it, so the reaper must be nobody's child.
    if not os.fork():
        sys.stdin.buffer.read()
        sweep(sys.argv[1])
