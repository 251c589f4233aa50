"""Tells whether the agent that started this server is itself a solver or a reviewer."""

import contextlib
import os
from pathlib import Path


def is_inside_run() -> bool:
    """Look for a run's variable here and in parent processes, since Codex passes few on."""
    process = os.getppid()
    with contextlib.suppress(OSError):
        while process > 1:
            folder = Path("/proc", str(process))
            if b"\0ARENA_ROUND=" in b"\0" + (folder / "environ").read_bytes():
                return True
            process = int((folder / "stat").read_bytes().rpartition(b")")[2].split()[1])
    return "ARENA_ROUND" in os.environ
