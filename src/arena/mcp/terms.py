"""Holds the project, base and settings that the user fixed in starting the server.

The calling agent can edit `arena.toml` and the tests, and can commit. So the base and the settings
are read once, and all later work is judged against them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from arena.agents.external import outside
from arena.core.errors import UsageError
from arena.core.task import Task
from arena.engine import project_settings
from arena.engine.guidance import shared_files, taught_files
from arena.engine.intake import Intake
from arena.engine.reviewer_evidence import evidence_from
from arena.engine.storage.run_store import RunStore
from arena.integrations.answered import allowed
from arena.settings import Home, Settings, load
from arena.workspace.project import Project
from arena.workspace.snapshot import snapshot, tree_at
from arena.workspace.store import Store


@dataclass(frozen=True)
class Terms:
    project: Project
    home: Home
    local: Settings
    flags: Mapping[str, Any]
    settings: Settings
    # A tree id. None where nothing has been committed.
    base: str | None

    @classmethod
    def settle(
        cls, path: Path, revision: str | None, flags: Mapping[str, Any], warn: Callable[[str], None]
    ) -> Self:
        """Resolve base and settings. It writes nothing: a client may start it in any folder."""
        project, home = Project.find(path), Home.find()
        base = project.revision(revision or "HEAD", "tree")
        if base is None and revision not in (None, "HEAD"):
            raise UsageError(f"There is no revision {revision!r}", "Name a commit, branch or tag")
        settings = project_settings.for_verify(project, home, flags, warn, base, verifying=False)
        # A mistake here is the user's to mend, and only the agent would hear of it later.
        outside.check_names(settings)
        evidence_from(settings.checks + settings.holdouts)
        return cls(project, home, load({}, home=home, root=project.root), flags, settings, base)

    def open(self, *, create: bool = False) -> RunStore:
        return RunStore(self.project, self.home, self.local, create=create)

    def snapshot(self) -> str:
        return snapshot(Store(self.project))

    def verify(self, run_store: RunStore, task: Task, tree: str) -> str:
        settings = self.settings
        has_tester = settings.tester_model or settings.tester_agent or settings.tester_cmd
        if has_tester and not task.text:
            raise UsageError("The user's tester needs `task`", "Say what the change is meant to do")
        settings = replace(settings, waive=(*settings.waive, *allowed(run_store, tree)))
        intake = Intake(run_store, self.flags, settled=settings)
        return intake.verify(task, self.base or Store(self.project).empty, tree=tree)

    def run(self, run_store: RunStore, task: Task, tree: str) -> str:
        """Record a run that starts from the agent's edits so far, and judges them too."""
        store, taught = Store(self.project), taught_files(run_store.journal)
        base = tree_at(store, self.base or store.empty, tree)
        base, tree = (shared_files(store, one, True, taught) for one in (base, tree))
        intake = Intake(run_store, self.flags, settled=self.settings)
        return intake.run(task, base=base, start=None if tree == base else tree)
