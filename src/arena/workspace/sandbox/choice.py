"""Chooses the most capable back end that works on this machine."""

import os
import shutil
import sys
from pathlib import Path

from arena.core.errors import SetupError, UsageError
from arena.core.result import Network
from arena.workspace.sandbox import seatbelt
from arena.workspace.sandbox.base import Sandbox
from arena.workspace.sandbox.bubblewrap import Bubblewrap
from arena.workspace.sandbox.landlock import Landlock
from arena.workspace.sandbox.seatbelt import Seatbelt
from arena.workspace.sandbox.trial import try_out
from arena.workspace.sandbox.unshare import Unshare

# The most capable first, each with its system and the program that it needs.
_BACKENDS: tuple[tuple[Sandbox, str, str], ...] = (
    (Bubblewrap(layers=True), "linux", "bwrap"),
    (Unshare(layers=True), "linux", "unshare"),
    (Bubblewrap(layers=False), "linux", "bwrap"),
    (Unshare(layers=False), "linux", "unshare"),
    (Landlock(), "linux", sys.executable),
    (Seatbelt(), "darwin", seatbelt.PROGRAM),
)
_BY_NAME = {sandbox.name: sandbox for sandbox, _, _ in _BACKENDS}
APPARMOR_LIMIT = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def choose(sample: Path) -> Sandbox:
    """Return a sandbox that has passed its trial. `sample` is a folder to try a layer on."""
    wanted = os.environ.get("ARENA_SANDBOX")
    if wanted and wanted not in _BY_NAME:
        raise UsageError(f"ARENA_SANDBOX cannot be {wanted!r}", f"Use one of {', '.join(_BY_NAME)}")
    problems: dict[str, str] = {}
    for sandbox, system, program in _BACKENDS:
        if sandbox.name != wanted and (wanted or system != sys.platform):
            continue
        problem = try_out(sandbox, sample) if shutil.which(program) else "not installed"
        if not problem:
            return sandbox
        problems[sandbox.name] = problem
    said = "; ".join(f"{name}: {problem}" for name, problem in problems.items()) or sys.platform
    raise SetupError(
        f"There is no working sandbox ({said})",
        f"{way_to_namespaces()}, or pass --no-sandbox to run unconfined",
    )


def way_to_namespaces() -> str:
    if sys.platform != "linux":
        return "Run Arena on Linux, or outside any other sandbox"
    if APPARMOR_LIMIT.exists() and APPARMOR_LIMIT.read_text().strip() == "1":
        return f"Lift AppArmor's limit with `sudo sysctl kernel.{APPARMOR_LIMIT.name}=0`"
    return "Install bubblewrap and allow user namespaces"


def network_of(isolation: str, is_allowed: bool) -> Network:
    """Say how much of the network a check could reach."""
    return "open" if is_allowed or isolation not in _BY_NAME else _BY_NAME[isolation].offline
