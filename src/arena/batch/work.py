"""Works through a batch's rows. A second try does only what is unfinished."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from arena.batch import columns
from arena.batch.budget import Exhausted, SharedBudget
from arena.batch.executor import Executor
from arena.batch.formats import Format
from arena.batch.manifest import Manifest, chain_of
from arena.batch.results import FINISHED, RowResult, line_of
from arena.batch.rows import Row, within
from arena.batch.trial import Trials
from arena.core.budget import Allowance
from arena.engine.intake import Intake
from arena.journal.log import Altered
from arena.journal.views.run_state import RunState
from arena.settings import Settings

_LIMITS = ("max_rounds", "max_tokens", "max_cost", "max_time")
# The flags that may change while a run is under way: who works, and for how long.
_RESUMABLE = (
    *("solver_cmd", "agent", "strong_model", "model", "base_url", "provider_concurrency"),
    *("reviewer_model", "reviewer_cmd", "reviewer_agent", "sandbox", "check_timeout"),
    *("tester_model", "tester_cmd", "tester_agent", "referee_model", "require_price"),
    *_LIMITS,
)
_POLL = 0.2


@dataclass(frozen=True, kw_only=True)
class BatchLimits:
    """Limits the whole batch. Tokens and money count earlier tries too; the clock starts anew."""

    jobs: int
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None


class Batch:
    def __init__(
        self, intake: Intake, source: str, rows: Sequence[Row], form: Format | None = None
    ) -> None:
        """Refuses a row whose settings cannot work."""
        self._intake, self._run_store, self._rows = intake, intake.run_store, rows
        self._lines = {row.key: line_of(self._run_store, row, None) for row in rows}
        self._going: dict[str, Row] = {}
        self._form, self._trials = form, Trials(self._run_store.journal)
        # The rejected rows that get a new run, each with the user's reason if it was theirs.
        self._retried: dict[str, str] = {}
        # Why the work ended early, if it did.
        self.halted = ""
        distinct = {repr(row.flags): row for row in reversed(rows)}
        # A bad flag is no row's fault.
        intake.check(rows[0].task, self._base)
        for row in sorted(distinct.values(), key=lambda row: row.line):
            with within(source, row.line):
                self._intake_of(row).check(row.task, self._base)

    @property
    def lines(self) -> list[RowResult]:
        return list(self._lines.values())

    @contextlib.contextmanager
    def opened(self, identity: str, *, fresh: bool = False) -> Iterator[None]:
        """Lock the batch that `identity` names, and load the results of its earlier tries."""
        chain, flags = chain_of(identity), self._intake.flags
        terms = {k: v for k, v in flags.items() if k not in _RESUMABLE and v not in (None, ())}
        with self._run_store.owning(chain):
            self._manifest = Manifest(self._run_store.journal, chain, terms, fresh)
            for row in self._rows:
                self._read(row)
            yield

    def retry_rejected(self) -> None:
        """Mark rejected rows for a new run, unless they wait for an answer or can be resumed."""
        for row in self._rows:
            line = self._lines[row.key]
            if line.run and line.status == "rejected" and not (line.questions or self._is_due(row)):
                refusal = RunState(self._run_store.journal.events(line.run)).refusal
                self._retried[row.key] = refusal.reason if refusal else ""

    @property
    def finished(self) -> int:
        return sum(not self._is_due(row) for row in self._rows)

    def work(
        self, executor: Executor, limits: BatchLimits, on_end: Callable[[RowResult], None]
    ) -> None:
        budget, trials = self._shared_budget(limits), self._trials
        waiting = [row for row in self._rows if self._is_due(row)]
        for row in self._rows:
            if self._lines[row.key].status == "approved":
                trials.waive(_checks_of(row))
        deadline = time.monotonic() + (limits.seconds or math.inf)
        try:
            while (row_due := self._next(waiting, limits)) or self._going:
                if time.monotonic() >= deadline:
                    self.halted = f"The batch's limit of {limits.seconds:g} s is reached."
                    return
                if row_due:
                    waiting.remove(row_due)
                    self._start(row_due, executor, budget)
                for run, trouble in executor.ended(0 if row_due else _POLL).items():
                    row = self._going.pop(run)
                    on_end(line := self._read(row, trouble))
                    trials.ended(_checks_of(row), line)
            if any(line.status not in FINISHED for line in self.lines):
                self._can_afford(budget)
            if waiting and not self.halted:
                self.halted = f"{trials.failed[_checks_of(waiting[0])]} {len(waiting)} row(s) wait."
        finally:
            executor.stop()
            for row in self._going.values():
                self._read(row)

    def _next(self, waiting: Sequence[Row], limits: BatchLimits) -> Row | None:
        if self.halted or len(self._going) >= limits.jobs or not waiting:
            return None
        if not self._trials.allows(_checks_of(waiting[0])):
            self._trials.watch()
        return next((row for row in waiting if self._trials.allows(_checks_of(row))), None)

    def _is_due(self, row: Row) -> bool:
        line = self._lines[row.key]
        if line.run is None or line.status not in FINISHED or row.key in self._retried:
            return True
        if line.reason == "budget":
            state = RunState(self._run_store.journal.events(line.run))
            flags, had = self._flags_of(row), state.settings
            return not state.concluded and any((flags.get(k) or 0) > had[k] for k in _LIMITS)
        return bool(line.questions) and not self._run_store.is_settled(line.run)

    @cached_property
    def _base(self) -> str:
        """Take one snapshot for all rows, so that the user's later edits reach none."""
        return self._intake.snapshot()

    def _flags_of(self, row: Row) -> dict[str, Any]:
        """Merge a row's flags. Lists are added to, so that no row can drop a check or reviewer."""
        named = (name for name in row.flags if name in columns.LISTS)
        lists = {name: (*getattr(self._settings, name), *row.flags[name]) for name in named}
        return {**self._intake.flags, **row.flags, **lists}

    @cached_property
    def _settings(self) -> Settings:
        return self._intake.settings()

    def _intake_of(self, row: Row) -> Intake:
        return replace(self._intake, flags=self._flags_of(row))

    def _read(self, row: Row, trouble: str = "") -> RowResult:
        self._lines[row.key] = line_of(
            self._run_store, row, self._manifest.runs.get(row.key), trouble
        )
        return self._lines[row.key]

    def _shared_budget(self, limits: BatchLimits) -> SharedBudget:
        journal = self._run_store.journal
        budget = SharedBudget(
            journal.database, Allowance(self._manifest.name, limits.tokens, limits.cost)
        )
        for run in self._manifest.runs.values():
            with contextlib.suppress(Altered):
                budget.note(RunState(journal.log(run).events))
        return budget

    def _can_afford(self, budget: SharedBudget) -> bool:
        try:
            budget.afford()
        except Exhausted as error:
            self.halted = str(error)
        return not self.halted

    def _start(self, row: Row, executor: Executor, budget: SharedBudget) -> None:
        if not self._can_afford(budget):
            return
        flags = {k: v for k, v in self._flags_of(row).items() if k in _RESUMABLE}
        if (run := self._manifest.runs.get(row.key)) is None or row.key in self._retried:
            refusal = self._retried.pop(row.key, "")
            run, flags = self._intake_of(row).run(row.task, base=self._base, refusal=refusal), {}
            self._manifest.enrol(row.key, run, self._form)
        self._trials.started(_checks_of(row), run)
        self._going[run] = row
        executor.start(run, flags, budget.allowance)


def _checks_of(row: Row) -> tuple[str, ...]:
    """Give the row's own checks. All rows share the others."""
    return tuple(row.flags.get("checks", ()))
