"""Lets one row try a set of checks before the other rows that share it are paid for."""

import re
from collections.abc import Hashable

from arena.batch.results import RowResult
from arena.core.evidence import CheckRun
from arena.core.text import one_line
from arena.journal.journal import Journal
from arena.journal.views.run_state import RunState

_NOT_STARTING = re.compile(
    r"(?i)no module named|not found|no such file|can't open file|cannot find|missing script"
    r"|no rule to make|usage:|unrecognized|unknown option|connection refused|permission denied"
)


class Trials:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._trying: dict[Hashable, str] = {}
        self._passed: set[Hashable] = set()
        # Why each set of checks that failed its trial cannot be used.
        self.failed: dict[Hashable, str] = {}

    def allows(self, checks: Hashable) -> bool:
        return checks not in self._trying and checks not in self.failed

    def waive(self, checks: Hashable) -> None:
        self._passed.add(checks)

    def started(self, checks: Hashable, run: str) -> None:
        if checks not in self._passed:
            self._trying[checks] = run

    def watch(self) -> None:
        """Pass each trial whose baseline is sound. One in doubt lasts until its row has ended."""
        for checks, run in list(self._trying.items()):
            state = RunState(self._journal.events(run))
            is_at_work = state.activity and state.activity.step != "baseline"
            if (state.baseline or is_at_work) and not _doubtful(state):
                self._passed.add(checks)
                del self._trying[checks]

    def ended(self, checks: Hashable, line: RowResult) -> None:
        if line.run is None or self._trying.get(checks) != line.run:
            return
        del self._trying[checks]
        state = RunState(self._journal.events(line.run))
        if line.reason == "environment" and not state.rounds:
            self.failed[checks] = f"Row {line.id} was tried first. {line.message}"
        elif line.status != "approved" and (stuck := _never_started(state)):
            self.failed[checks] = (
                f"The check `{one_line(stuck.command)}` did not start, before or after the work of "
                f"row {line.id}: {one_line(stuck.output[-300:], 300)} "
                "Mend it and run the batch again, with --fresh if its flags change."
            )
        else:
            self._passed.add(checks)


def _doubtful(state: RunState) -> list[CheckRun]:
    """List the checks that did not start. Each is broken, or needs a file that the task writes."""
    runs = state.baseline.checks if state.baseline else ()
    return [r for r in runs if not (r.passed or r.tests) and _NOT_STARTING.search(r.output)]


def _never_started(state: RunState) -> CheckRun | None:
    later = [run for turn in state.rounds if turn.examination for run in turn.examination.checks]
    for first in _doubtful(state):
        again = [run for run in later if run.command == first.command and run.tree != first.tree]
        if again and all(not run.passed and _same(run.output, first.output) for run in again):
            return first
    return None


def _same(one: str, other: str) -> bool:
    return re.sub(r"\d+", "", one) == re.sub(r"\d+", "", other)
