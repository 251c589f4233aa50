"""The line between the work and what judges it, drawn on the base."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from arena.checks import compare
from arena.checks.protect import paths
from arena.core.task import Task
from arena.workspace.store import Entry
from arena.workspace.workspace import Workspace


@dataclass(frozen=True)
class Derived:
    tree: str
    # The files in which it differs from the candidate.
    files: tuple[str, ...] = ()


class Shield:
    def __init__(
        self,
        workspace: Workspace,
        task: Task,
        base: str,
        commands: Sequence[str],
        expectations: Iterable[str],
    ) -> None:
        self.store, self.base = workspace.store, base
        folder, settings = workspace.project.folder, workspace.settings
        self._freed = paths.Globs(settings.unprotect, folder, "--unprotect")
        self._chosen = paths.Globs(settings.protect, folder, "--protect")

    def is_freed(self, path: str) -> bool:
        return path in self._freed

    def is_test(self, path: str) -> bool:
        return paths.is_test(path) or paths.is_harness(path)

    def is_protected(self, path: str) -> bool:
        return (self.is_test(path) or path in self._chosen) and not self.is_freed(path)

    @cached_property
    def watched(self) -> tuple[str, ...]:
        return tuple(filter(self.is_protected, self.store.files(self.base)))

    def under_base_tests(self, tree: str) -> Derived:
        edits: dict[str, bytes | Entry | None] = {
            c.path: c.old for c in self.store.changes(self.base, tree) if self.is_protected(c.path)
        }
        return Derived(self.store.compose(tree, edits), tuple(edits))

    def on_base_source(self, tree: str) -> str:
        edits = {c.path: c.new for c in self.store.changes(self.base, tree) if self.is_test(c.path)}
        return self.store.compose(self.base, edits)

    def homes(self, tests: Iterable[str], tree: str) -> dict[str, str]:
        changed = [c.path for c in self.store.changes(self.base, tree) if c.old]
        return {t: p for t in tests for p in changed if p.endswith(compare.home(t) or "\0")}

    def changed(self, tree: str) -> list[str]:
        return [change.path for change in self.store.changes(self.base, tree)]
