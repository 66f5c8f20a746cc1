import os
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.fleet import until
from tests.support.ray_nodes import alive

OWNER = """
import subprocess, time
from houseguest.fleet.scratch import Scratch
scratch = Scratch()
env = {"TMPDIR": scratch.path}
stray = subprocess.Popen(["/bin/sleep", "600"], env=env, start_new_session=True)
print(scratch.path, stray.pid, flush=True)
time.sleep(600)
"""


def test_a_killed_owner_leaves_no_process_or_file_and_bystanders_live():
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], stdout=subprocess.PIPE, text=True
    ) as owner:
        folder, pid = owner.stdout.readline().split()
        stray = psutil.Process(int(pid))
        bystander = psutil.Popen(["sleep", "600"], cwd=folder, env=os.environ | {"NOTE": folder})
        Path(folder, "profile").write_text("cookies")
        owner.kill()
    until(lambda: not alive(stray) and not Path(folder).exists(), "the reaper", 60)
    assert alive(bystander)
    bystander.kill()
    bystander.wait()
