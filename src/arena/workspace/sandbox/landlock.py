"""Confines a command with Linux's Landlock, which needs no user namespace."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from arena.core.result import Network
from arena.workspace.mounts import Mount
from arena.workspace.process import Launch
from arena.workspace.sandbox.access import Rules

# What a new /dev and /proc would hold. Landlock itself denies other processes' memory and files.
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "shm")
_KERNEL = [
    Mount("hide", Path("/dev")),
    Mount("read", Path("/proc"), Path("/proc")),
    *(Mount("write", Path("/dev", name), Path("/dev", name)) for name in _DEVICES),
    Mount("write", Path("/dev/pts"), Path("/dev/pts")),
]


@dataclass(frozen=True)
class Landlock:
    name: ClassVar[str] = "landlock"
    can_mount: ClassVar[bool] = False
    # It filters by port and not by address, so it would also stop a test's own server.
    offline: ClassVar[Network] = "open"

    layers: bool = False

    def launch(
        self, argv: list[str], mounts: list[Mount], cwd: Path, env: dict[str, str], network: bool
    ) -> Launch:
        return Rules.of([*_KERNEL, *mounts]).launch(argv, cwd, env, landlock=True)
