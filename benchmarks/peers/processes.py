"""The time and memory of a command, with all that it starts."""

import contextlib
import ctypes
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_SET_CHILD_SUBREAPER = 36
_LONGEST = 600


@dataclass(frozen=True)
class Spent:
    status: int
    seconds: float
    processor: float
    # The peak resident size of the largest process.
    megabytes: float
    output: str


def measure(command: Sequence[str | Path], folder: Path, env: Mapping[str, str]) -> Spent:
    """The caller must have no other child process."""
    # Nobody waits for a sandbox's first process. Unless it is adopted, its checks seem free.
    if ctypes.CDLL(None, use_errno=True).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "Cannot adopt orphaned processes")
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        child = subprocess.Popen(command, cwd=folder, env=env, **streams)
        deadline = threading.Timer(_LONGEST, child.kill)
        deadline.daemon = True
        deadline.start()
        _, status, own = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        deadline.cancel()
        child.returncode = os.waitstatus_to_exitcode(status)
        uses = [own]
        with contextlib.suppress(ChildProcessError):
            while True:
                uses.append(os.wait3(0)[2])
        log.seek(0)
        output = log.read().decode(errors="replace")
    processor = sum(use.ru_utime + use.ru_stime for use in uses)
    megabytes = max(use.ru_maxrss for use in uses) * 1024 / 1e6
    return Spent(child.returncode, seconds, processor, megabytes, output)
