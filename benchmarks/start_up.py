"""How long the command takes to help, and to refuse a bad edition file."""

import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.figures import spread
from tests.support.commands import PROGRAM


def _seconds(*arguments: str, expect: int) -> float:
    began = time.perf_counter()
    assert subprocess.run([PROGRAM, *arguments], capture_output=True).returncode == expect
    return time.perf_counter() - began


def measure(rounds: int = 9) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        bad = Path(folder, "edition.yaml")
        bad.write_text("name: bad\nsights: []\n")
        runs = [
            (_seconds("--help", expect=0), _seconds("run", str(bad), expect=2))
            for _ in range(rounds)
        ]
    helped, refused = zip(*runs, strict=True)
    return {"help_seconds": spread(helped), "refusal_seconds": spread(refused)}
