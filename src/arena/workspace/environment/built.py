"""Describes what `setup` left behind for one tree."""

from dataclasses import dataclass
from pathlib import Path

from arena.core.evidence import Execution

# How the output of a command starts that never ran, since `setup` or a service failed.
SETUP_FAILED = "[Arena] `setup` "
SERVICE_FAILED = "[Arena] The service "


@dataclass(frozen=True)
class Environment:
    # It holds `tree`, with the products at their paths, and `home`.
    folder: Path
    # The checkout slot that it was built in. Its files may name that folder.
    origin: Path
    # What `setup` wrote in the project, relative to its root.
    products: tuple[str, ...] = ()
    # Those that git does not ignore. An agent gets none, since it may write such a file as work.
    unignored: tuple[str, ...] = ()
    failure: Execution | None = None
