"""Defines what Arena asks of a family of build tools. Each overrides only what it has."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from arena.checks.ecosystems.folder import Folder


@dataclass(frozen=True)
class Install:
    """Holds one way to install the dependencies, and the check that then runs the tests."""

    setup: str
    check: str
    # For where the user's own machine will not do: there is little to install, or much to fetch.
    is_last_resort: bool = False


class Ecosystem(Protocol):
    # The files that make a folder a project of this kind.
    manifests: tuple[str, ...]
    # Whether each of its runners reports to Arena, so that a check with no report ran no test.
    always_reports: bool = False

    def check(self, folder: Folder) -> str | None:
        """Give the command that runs the folder's tests with what the user has installed."""

    def installs(self, folder: Folder, check: str) -> Iterator[Install]:
        """List the ways to install, the likeliest first."""
        return iter(())

    def stops_at_failure(self, folder: Folder, check: str) -> bool:
        """Tell whether a test that fails may keep other tests or later steps from running."""
        return False

    def variants(self, folder: Folder, check: str) -> Iterator[str]:
        """List other forms of a check that fails, such as one that builds first."""
        return iter(())
