"""Reads a batch's results from the journal, one line for each row."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from arena.batch.rows import Row
from arena.core.budget import Usage
from arena.core.errors import ArenaError
from arena.core.result import Question
from arena.core.wording import with_rejection
from arena.engine.storage.run_store import RunStore
from arena.formats.tables import to_csv
from arena.journal.views.run_state import RunState

FINISHED = ("approved", "answered", "rejected")
# What a spreadsheet would turn into a number, a date or a truth value: "007", "12e34", "MAR-1".
_NOT_KEPT = re.compile(
    r"(?i)(?=.*\d)[\d\s.,:/%$€£¥()e+-]+|true|false"
    r"|[\d\s/-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[\d\s,/-]*"
)


@dataclass(frozen=True, kw_only=True)
class RowResult:
    id: str
    line: int
    # A result's status, or "waiting" for a row that has no run yet.
    status: str = "waiting"
    reason: str = ""
    proof: str = "none"
    run: str | None = None
    rounds: int = 0
    seconds: float = 0.0
    usage: Usage = field(default_factory=Usage)
    task: str
    message: str = ""
    answer: str | None = None
    patch: str | None = None
    questions: tuple[Question, ...] = ()

    @property
    def shown_status(self) -> str:
        return "needs you" if self.questions else self.status


@dataclass(frozen=True)
class Overlap:
    file: str
    runs: tuple[str, ...]


def line_of(run_store: RunStore, row: Row, run: str | None, trouble: str = "") -> RowResult:
    """Read a row's result from its run's audited chain."""
    line = RowResult(id=row.id, line=row.line, run=run, task=row.task.text)
    if run is None:
        return line
    try:
        log = run_store.journal.log(run)
        result = with_rejection(run_store.publish(log), row.task)
    except ArenaError as error:
        return dataclasses.replace(line, status="error", reason="environment", message=str(error))
    return dataclasses.replace(
        line,
        status=result.status,
        reason=result.reason,
        proof=result.proof,
        rounds=result.rounds,
        seconds=round(RunState(log.events).seconds, 1),
        usage=result.usage,
        message=trouble or result.message,
        answer=result.answer,
        patch=result.patch,
        questions=result.questions,
    )


def overlaps(run_store: RunStore, lines: Sequence[RowResult]) -> list[Overlap]:
    """List the files that more than one approved run changes."""
    runs = [line.run for line in lines if line.status == "approved" and line.run]
    changers = defaultdict(list)
    for run in runs if len(runs) > 1 else ():
        state = RunState(run_store.journal.events(run))
        for change in run_store.store(state).changes(state.base, state.tree):
            changers[change.path].append(run)
    return [Overlap(file, tuple(by)) for file, by in sorted(changers.items()) if len(by) > 1]


def exit_status(lines: Sequence[RowResult]) -> int:
    statuses = {line.status for line in lines}
    return 3 if statuses - set(FINISHED) else int("rejected" in statuses)


def as_csv(lines: Sequence[RowResult]) -> bytes:
    """Write the results with a byte-order mark, which Excel needs to read UTF-8."""
    rows = [_flat(line) for line in lines]
    cells = ([_kept(value) for value in row.values()] for row in rows)
    return to_csv([list(rows[0]), *cells]).encode("utf-8-sig")


def _flat(line: RowResult) -> dict[str, object]:
    values = dataclasses.asdict(line)
    usage = values.pop("usage")
    texts = {name: values.pop(name) for name in ("task", "message", "answer", "patch")}
    del values["questions"]
    return {**values, **usage, **texts, "questions": "\n".join(q.text for q in line.questions)}


def _kept(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _NOT_KEPT.fullmatch(value.strip()) else value
