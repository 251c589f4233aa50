"""Defines what every sandbox back end offers."""

from pathlib import Path
from typing import ClassVar, Protocol

from arena.core.result import Network
from arena.workspace.mounts import Mount
from arena.workspace.process import Launch

# How each back end starts the line that says that it could not set the sandbox up.
FAILURES = ("bwrap: ", "unshare: ", "sandbox-exec: ", "arena-sandbox: ")


class Sandbox(Protocol):
    name: ClassVar[str]
    # Whether it can show a folder at another path. If not, it only allows and denies.
    can_mount: ClassVar[bool]
    # What is left of the network for a command that is to have none.
    offline: ClassVar[Network]

    @property
    def layers(self) -> bool:
        """Say whether it can lay a throwaway layer over a folder. If not, that is read-only."""

    def launch(
        self, argv: list[str], mounts: list[Mount], cwd: Path, env: dict[str, str], network: bool
    ) -> Launch:
        """Prepare a command. Outer mounts come first, and a later one wins."""
