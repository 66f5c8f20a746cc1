"""Makes sure that no process or file outlives its owner, even one that is killed outright."""

import os
import subprocess
import sys
import tempfile
import threading
import time

from houseguest.fleet import reaper

# Ray and Chromium put sockets under it, and a socket's path may have only 107 bytes.
_LONGEST_PARENT = 20


class Scratch:
    """A folder to give processes as their TMPDIR. They and it go when this process does."""

    def __init__(self, parent: str | None = None) -> None:
        if parent is None and len(tempfile.gettempdir()) > _LONGEST_PARENT:
            parent = "/tmp"
        self.path = os.path.realpath(tempfile.mkdtemp("", f"hg-{int(time.time()):x}-", parent))
        far_end, self._pipe = os.pipe()
        subprocess.run(
            [sys.executable, "-P", reaper.__file__, self.path],
            stdin=far_end,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
            check=True,
        )
        os.close(far_end)

    def close(self) -> None:
        reaper.sweep(self.path)
        os.close(self._pipe)


def die_with_parent() -> None:
    """An actor whose raylet is killed would otherwise run on for minutes."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, name="parent watch", daemon=True).start()
