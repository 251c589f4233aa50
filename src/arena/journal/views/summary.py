"""Maintains the one table derived from the events: a row for each run, so that lists are quick."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from arena.core.budget import Usage
from arena.core.codec import dump
from arena.core.errors import Cancelled
from arena.core.events import Started
from arena.core.finding import Finding, upheld
from arena.core.record import Event
from arena.core.result import Result
from arena.core.text import one_line
from arena.journal.database import Execute
from arena.journal.views.run_state import RunState
from arena.journal.views.tally import Tally, tally

_CHANGING = {"started", "resumed", "routed", "stopped", "verdict", "applied", "judged"}


@dataclass(frozen=True, kw_only=True)
class Summary:
    run: str
    started: float
    command: str
    task: str
    # A result's status, or "unfinished".
    status: str
    reason: str = ""
    proof: str = "none"
    # The tier that it reached, and the one that it started at.
    tier: str = ""
    first_tier: str = ""
    kind: str = ""
    rounds: int = 0
    seconds: float = 0.0
    usage: Usage = field(default_factory=Usage)
    applied: bool = False
    accepted: bool | None = None
    cancelled: bool = False
    # What the user should read first: the question, the blocking finding or the obstacle.
    headline: str = ""
    tally: Tally = field(default_factory=Tally)

    @property
    def state(self) -> str:
        """Give the status as people read it. A question or a cancellation is no failure."""
        if self.status == "rejected" and self.reason == "needs_user":
            return "needs_user"
        return "cancelled" if self.cancelled and self.status == "error" else self.status

    @property
    def is_completed(self) -> bool:
        return self.status in ("approved", "answered") and self.accepted is not False


def summarise(events: Sequence[Event]) -> Summary:
    state = RunState(events)
    result = state.result
    return Summary(
        run=state.run,
        started=events[0].time,
        command=state.started.command,
        task=one_line(state.task.text, 300),
        status=result.status if result else "unfinished",
        reason=result.reason if result else "",
        proof=result.proof if result else "none",
        tier=state.tier,
        first_tier=state.routes[0].tier if state.routes else "",
        kind=state.routes[0].kind if state.routes else "",
        rounds=result.rounds if result else 0,
        seconds=state.seconds,
        usage=state.usage,
        applied=state.applied,
        accepted=state.judgements[-1].accepted if state.judgements else None,
        cancelled=bool(result and result.message.startswith(Cancelled().cause)),
        headline=one_line(_headline(result), 300) if result else "",
        tally=tally(state),
    )


def blocking(result: Result) -> Finding | None:
    """Find the gravest finding that stands against a rejected run."""
    standing = upheld(result.findings) if result.status == "rejected" else []
    return min(standing, key=lambda one: (one.severity, one.standing != "confirmed"), default=None)


def _headline(result: Result) -> str:
    if result.questions:
        return result.questions[0].text
    if finding := blocking(result):
        return finding.title
    return result.message if result.status in ("rejected", "error") else ""


def update(execute: Execute, earlier: Sequence[Event], event: Event) -> None:
    """Refresh a run's row after an event. Other chains, such as a contest's, have no row."""
    if event.kind in _CHANGING and (earlier[0] if earlier else event).kind == Started.EVENT:
        store(execute, summarise([*earlier, event]))


def store(execute: Execute, row: Summary) -> None:
    execute(
        "INSERT INTO runs (run, started, summary) VALUES (?, ?, ?)"
        " ON CONFLICT (run) DO UPDATE SET summary = excluded.summary",
        *(row.run, row.started, json.dumps(dump(row))),
    )


def parse(text: str) -> Summary:
    return msgspec.json.decode(text, type=Summary)
