"""Finds the tests that testers wrote in earlier runs, for a later run to use."""

from dataclasses import dataclass, replace

from arena.core.errors import UsageError
from arena.core.facts import Tested, TestsWritten
from arena.core.record import latest, records
from arena.core.text import one_line
from arena.engine.storage.run_store import RunStore
from arena.journal.log import Altered
from arena.journal.masking import as_given
from arena.journal.views.run_state import RunState

_RECENT = 20


@dataclass(frozen=True)
class EarlierTests:
    run_store: RunStore
    state: RunState

    def for_same_task(self, tester: str) -> TestsWritten | None:
        """An agent's work is verified at each stop, and the tester is paid only at the first."""
        run_store, state = self.run_store, self.state
        asked = one_line(state.task.text, 300)
        for summary in run_store.journal.summaries(_RECENT) if state.started.verifies else ():
            events = run_store.journal.events(summary.run) if summary.task == asked else ()
            for written in records(events, TestsWritten):
                try:
                    other = RunState(as_given(run_store.log(summary.run).events))
                except (Altered, UsageError):
                    break
                is_same = (other.task, other.base, written.tester) == (
                    state.task,
                    state.base,
                    tester,
                )
                if is_same and not other.was_dispatched:
                    return written
        return None

    def of_parent(self) -> TestsWritten | None:
        """Give the requirements that the run which this one goes on from had met."""
        # A worker holds only its own run's trees.
        if not self.state.started.parent or self.state.was_dispatched:
            return None
        events = self.run_store.log(self.state.started.parent).events
        parent, written = RunState(events), latest(events, TestsWritten)
        met = {
            id for run in records(events, Tested) if run.tree == parent.tree for id in run.passed
        }
        if not (written and met):
            return None
        self.run_store.store(parent)
        return replace(written, requirements=tuple(t for t in written.requirements if t.id in met))
