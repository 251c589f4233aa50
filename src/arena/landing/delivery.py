"""Puts a merged tree into the user's files or onto a branch, and records that it is there."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from arena.core.errors import UsageError
from arena.core.events import Applied
from arena.engine.storage.run_store import RunStore
from arena.system.locks import locked
from arena.workspace.apply import changes_on_disk
from arena.workspace.refs import RefUpdate, branch_ref
from arena.workspace.replacement import Moved
from arena.workspace.store import Store
from arena.workspace.transaction import Conflict, carry_out

T = TypeVar("T")
_TRIES = 3


class Delivery:
    def __init__(self, run_store: RunStore) -> None:
        self._run_store, self.project = run_store, run_store.project
        self.store = Store(self.project)

    @contextlib.contextmanager
    def alone(self, notify: Callable[[str], None] = lambda _: None) -> Iterator[None]:
        """Lock out other landings, so that no two patches go in unchecked against each other."""
        waiting = partial(notify, "Waiting for another `arena apply` or `land` to finish.")
        with locked(self.project.state / "apply.lock", on_wait=waiting):
            yield

    def applied(self, before: str, after: str, commit: str = "", branch: str = "") -> Applied:
        files = tuple(change.path for change in self.store.changes(before, after))
        return Applied(files, before, after, commit, branch)

    def write(
        self, current: str, wanted: str, update: RefUpdate | None, records: dict[str, Applied]
    ) -> None:
        changes = changes_on_disk(self.store, current, wanted)
        carry_out(self.store, changes, update, records, self._run_store.record_applied)

    def move(self, update: RefUpdate | None, records: dict[str, Applied]) -> None:
        """Move a branch, and leave the working tree alone."""
        carry_out(self.store, (), update, records, self._run_store.record_applied)

    def head(self) -> str:
        """Give the commit that new ones go on top of, or "" before the first."""
        if self.project.git_dir is None:
            raise UsageError(
                f"{self.project.root} is no git repository, so it can have no commit or branch",
                "Run `git init` there, or leave out --commit and --branch",
            )
        return self.project.revision("HEAD") or ""

    def branch(self, name: str, made: set[str]) -> tuple[str, str]:
        """Give the branch's ref and its commit. One that exists must be at a commit in `made`."""
        self.head()
        ref = branch_ref(self.project, name)
        if (tip := self.project.revision(ref) or "") and tip not in made:
            raise branch_exists(name)
        return ref, tip


def branch_exists(name: str) -> UsageError:
    return UsageError(f"The branch {name} exists already", "Give another name")


def retrying_on_save(attempt: Callable[[], T]) -> T:
    """Start again from the user's files whenever they save one that is being changed."""
    for _ in range(_TRIES):
        try:
            return attempt()
        except Moved as moved:
            path = moved.path
    raise Conflict(
        f"Nothing was changed: another program keeps writing {path}, or has it open for writing",
        "Try again when it has finished",
    )
