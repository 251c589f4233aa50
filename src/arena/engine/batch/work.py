"""Working through a batch's rows. Doing it again does only what is unfinished."""

import contextlib
import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from arena.core.budget import Allowance
from arena.engine.batch import columns
from arena.engine.batch.hands import Hands
from arena.engine.batch.purse import Exhausted, Purse
from arena.engine.batch.results import FINISHED, Line, line_of
from arena.engine.batch.roll import Roll, chain_of
from arena.engine.batch.rows import Row, within
from arena.engine.intake import Intake
from arena.journal.log import Altered
from arena.journal.views.run_state import RunState
from arena.settings import Settings

# The flags that may change while a run is under way: who works, and for how long.
_RESUMABLE = (
    *("solver_cmd", "agent", "strong_model", "model", "base_url", "provider_concurrency"),
    *("reviewer_model", "reviewer_cmd", "reviewer_agent", "sandbox", "check_timeout"),
    *("max_rounds", "max_tokens", "max_cost", "max_time"),
)
_POLL = 0.2


@dataclass(frozen=True, kw_only=True)
class Limits:
    """For the whole batch. Tokens and money count earlier tries too; the clock starts anew."""

    jobs: int
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None


class Batch:
    def __init__(self, intake: Intake, source: str, rows: Sequence[Row]) -> None:
        """Refuses a row whose settings cannot work."""
        self._intake, self._archive, self._rows = intake, intake.archive, rows
        self._lines = {row.key: line_of(self._archive, row, None) for row in rows}
        self._going: dict[str, Row] = {}
        # Why the work ended early, if it did.
        self.halted = ""
        distinct = {repr(row.flags): row for row in reversed(rows)}
        # A bad flag is no row's fault.
        intake.check(rows[0].task, self._base)
        for row in sorted(distinct.values(), key=lambda row: row.line):
            with within(source, row.line):
                self._intake_of(row).check(row.task, self._base)

    @property
    def lines(self) -> list[Line]:
        return list(self._lines.values())

    @contextlib.contextmanager
    def opened(self, identity: str, *, fresh: bool = False) -> Iterator[None]:
        """Take in what earlier tries at the file that `identity` names have done."""
        chain, flags = chain_of(identity), self._intake.flags
        terms = {k: v for k, v in flags.items() if k not in _RESUMABLE and v not in (None, ())}
        with self._archive.owning(chain):
            self._roll = Roll(self._archive.journal, chain, terms, fresh)
            for row in self._rows:
                self._read(row)
            yield

    def work(self, hands: Hands, limits: Limits, on_end: Callable[[Line], None]) -> None:
        purse = self._purse(limits)
        waiting = deque(row for row in self._rows if self._lines[row.key].status not in FINISHED)
        deadline = time.monotonic() + (limits.seconds or math.inf)
        try:
            while (waiting and not self.halted) or self._going:
                if time.monotonic() >= deadline:
                    self.halted = f"The batch's limit of {limits.seconds:g} s is reached."
                    return
                if has_room := bool(waiting) and not self.halted and len(self._going) < limits.jobs:
                    self._start(waiting.popleft(), hands, purse)
                for run, trouble in hands.ended(0 if has_room else _POLL).items():
                    on_end(self._read(self._going.pop(run), trouble))
            if any(line.status not in FINISHED for line in self.lines):
                self._can_afford(purse)
        finally:
            hands.stop()
            for row in self._going.values():
                self._read(row)

    @cached_property
    def _base(self) -> str:
        """Every row starts from the same files, whatever the user edits meanwhile."""
        return self._intake.snapshot()

    def _flags_of(self, row: Row) -> dict[str, Any]:
        """A row's lists add to the settings, so that no row can drop a check or a reviewer."""
        named = (name for name in row.flags if name in columns.LISTS)
        lists = {name: (*getattr(self._settings, name), *row.flags[name]) for name in named}
        return {**self._intake.flags, **row.flags, **lists}

    @cached_property
    def _settings(self) -> Settings:
        return self._intake.settings()

    def _intake_of(self, row: Row) -> Intake:
        return replace(self._intake, flags=self._flags_of(row))

    def _read(self, row: Row, trouble: str = "") -> Line:
        self._lines[row.key] = line_of(self._archive, row, self._roll.runs.get(row.key), trouble)
        return self._lines[row.key]

    def _purse(self, limits: Limits) -> Purse:
        journal = self._archive.journal
        purse = Purse(journal.database, Allowance(self._roll.name, limits.tokens, limits.cost))
        for run in self._roll.runs.values():
            with contextlib.suppress(Altered):
                purse.note(RunState(journal.log(run).events))
        return purse

    def _can_afford(self, purse: Purse) -> bool:
        try:
            purse.afford()
        except Exhausted as error:
            self.halted = str(error)
        return not self.halted

    def _start(self, row: Row, hands: Hands, purse: Purse) -> None:
        if not self._can_afford(purse):
            return
        flags = {k: v for k, v in self._flags_of(row).items() if k in _RESUMABLE}
        if (run := self._roll.runs.get(row.key)) is None:
            run, flags = self._intake_of(row).run(row.task, base=self._base), {}
            self._roll.enrol(row.key, run)
        self._going[run] = row
        hands.start(run, flags, purse.allowance)
