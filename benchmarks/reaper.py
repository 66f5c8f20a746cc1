"""Runs a command and adopts its orphans, whose CPU time would otherwise leave its process tree."""

import ctypes
import os
import sys

_PR_SET_CHILD_SUBREAPER = 36

if __name__ == "__main__":
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    command = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
    while (ended := os.wait())[0] != command:
        pass
    sys.exit(os.waitstatus_to_exitcode(ended[1]))
