"""Defines what a built-in check (`@page`, `@lint`, ...) is given, and what it must offer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from arena.core.evidence import CheckRun
from arena.core.task import Task
from arena.workspace.workspace import Workspace


@dataclass(frozen=True)
class CheckContext:
    workspace: Workspace
    task: Task
    base: str
    # The tree to judge. It is `base` for the baseline, and `baseline` is then None.
    tree: str
    baseline: CheckRun | None
    timeout: float
    # The run's folder, and a name that no other check run in it has. Logs and artifacts go under
    # `folder / stem`, and are recorded relative to `folder`.
    folder: Path
    stem: str


class Builtin(Protocol):
    @property
    def protected(self) -> tuple[str, ...]:
        """List the files, from the user's folder, that say what this check expects."""

    @property
    def evidence(self) -> frozenset[str]:
        """Name what it gives reviewers: screenshots, accessibility, service, timings, and so on."""

    def run(self, context: CheckContext) -> CheckRun: ...
