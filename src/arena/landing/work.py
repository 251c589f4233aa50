"""Reads one run's change from its signed record. An edited patch file has no effect."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from arena.core.errors import ArenaError
from arena.engine.storage.run_store import RunStore
from arena.journal.views.run_state import RunState
from arena.workspace.merge import Merge, holds_change, merge
from arena.workspace.store import Store


class NotApproved(ArenaError):
    exit_status = 1


@dataclass(frozen=True)
class Work:
    state: RunState
    base: str
    tree: str

    @classmethod
    def approved(
        cls, run_store: RunStore, name: str, *, force: bool = False, with_tests: bool = False
    ) -> Self:
        state = RunState(run_store.log(name).events)
        run, result, tree = state.run, state.result, state.tree
        if not (result and tree) and not (result and result.status == "answered"):
            raise NotApproved(f"Run {run} has no verdict", f"Run `arena resume {run}`")
        if tree in ("", state.base):
            raise NotApproved(f"Run {run} changed no file", "There is nothing to apply")
        if result.questions and not force:
            raise NotApproved(f"Run {run} needs your answer", f"See `arena show {run}`")
        if (result.status != "approved" or state.refusal) and not force:
            raise NotApproved(
                f"Run {run} was rejected ({'by you' if state.refusal else result.reason})",
                f"`arena apply {run} --force` takes its best candidate all the same",
            )
        run_store.store(state)
        if with_tests and state.concluded:
            tree = state.concluded.tree_with_tests or tree
        return cls(state, state.base, tree)

    @property
    def run(self) -> str:
        return self.state.run

    @property
    def is_in_working_tree(self) -> bool:
        return any(not applied.branch for applied in self.state.applications)

    def onto(self, store: Store, target: str) -> Merge:
        merged, start = merge(store, self.base, target, self.tree), self.state.started.tree
        # A follow-up holds the earlier run's work, which may have got there by itself since.
        is_follow_up = merged.conflicts and start and not self.state.started.verifies
        if is_follow_up and start and holds_change(store, self.base, start, target):
            return merge(store, start, target, self.tree)
        return merged


def lineage(run_store: RunStore, state: RunState) -> Iterator[RunState]:
    """Yield the run, then the one that it follows up or redoes, and so on."""
    yield state
    while state.started.parent and (events := run_store.journal.log(state.started.parent).events):
        state = RunState(events)
        yield state
