"""Plays a contest unattended: learns what could change the best move, then sends that move."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from arena.contest import agenda, stalls
from arena.contest.planning import Move, moves
from arena.contest.scanning import leases
from arena.contest.scanning.spending import remainder
from arena.contest.scanning.worker_pool import WorkerPool
from arena.contest.state import State
from arena.contest.strategy import Strategy
from arena.contest.submission.gate import Decision, SubmissionGate
from arena.contest.submission.refusals import Refusal, refusals
from arena.core.errors import SetupError

_SHORTEST_WAIT, _LONGEST_WAIT = 0.1, 15.0
_DONE = "done"
_WATCHING = "to see whether CTFd gives attempts back, which it does not announce"
# The part of its time that a play may spend on that.
_FOR_WATCHING = 0.1


@dataclass(frozen=True, kw_only=True)
class PlayLimits:
    # No answer with a lower chance is sent.
    least: float = 0.01
    traces: int = 500
    seconds: float = 3600.0


@dataclass(frozen=True)
class Ending:
    why: Literal["done", "time"]
    # What it was waiting for when the time ran out.
    waiting: str = ""
    # For each challenge that is not closed, why no more was sent.
    stalled: tuple[stalls.Stall, ...] = ()


def play(
    pool: WorkerPool,
    gate: SubmissionGate,
    limits: PlayLimits,
    report: Callable[[Decision], None] = lambda _: None,
    notify: Callable[[str], None] = lambda _: None,
) -> Ending:
    deadline = time.monotonic() + limits.seconds
    player = _Player(pool, gate, limits, report)
    gate.sync()
    pause, waiting = _SHORTEST_WAIT, ""
    while time.monotonic() < deadline:
        earlier, waiting = waiting, player.step()
        if waiting == _DONE:
            break
        if not waiting:
            pause = _SHORTEST_WAIT
            continue
        if waiting.split()[:3] != earlier.split()[:3]:
            notify(f"Waiting: {waiting}")
        time.sleep(max(min(pause, deadline - time.monotonic()), 0))
        pause = min(pause * 1.5, _LONGEST_WAIT)
        player.look()
    if waiting in (_DONE, _WATCHING):
        return Ending("done", stalled=stalls.stalls(pool.contest.read(), limits.least))
    return Ending("time", waiting)


def _may_lift(refusal: Refusal) -> bool:
    return refusal.passing or refusal.code == "reserve"


class _Player:
    def __init__(
        self,
        pool: WorkerPool,
        gate: SubmissionGate,
        limits: PlayLimits,
        report: Callable[[Decision], None],
    ) -> None:
        self._pool, self._gate, self._limits, self._report = pool, gate, limits, report
        self._most_traces = pool.contest.read().traces + limits.traces
        self._sifted_with: bool | None = None
        self._traces_held = False
        self._platform_problem = ""
        # Each fix with its count of wrong answers, so that a failed investigation is not repeated.
        self._asked: set[tuple[str, int]] = set()
        self._watch_ends: float | None = None

    def look(self) -> None:
        self._traces_held = False
        try:
            self._gate.sync()
            self._platform_problem = ""
        except SetupError as error:
            self._platform_problem = str(error)

    def step(self) -> str:
        """Do one thing. Returns nothing if it did, else what it waits for, or `_DONE`."""
        state, down = self._pool.contest.read(), self._gate.team_problem
        # What an outage kept this member from sifting may be free once the server is back.
        if self._sifted_with is None or (self._sifted_with is False and not down):
            self._sifted_with = not down
            self._pool.scan(0)
            return ""
        strategy = Strategy(state)
        planned = moves(state, strategy, unproven=True)
        judged = [(move, refusals(state, move, time.time(), unproven=True)) for move in planned]
        live = [move for move, found in judged if all(map(_may_lift, found))]
        if self._trace_ahead(state, strategy, live):
            return ""
        if down or self._platform_problem:
            return down or self._platform_problem
        due = self._due(state, strategy, live)
        free = (move for move, found in judged if not found and move.challenge not in due.values())
        if best := next((move for move in free if move.chance >= self._limits.least), None):
            return self._send(best)
        # Investigations come last, so that the workers can take on several at once.
        if due:
            self._asked.update((fix, state.misses(fix)) for fix in due)
            self._trace(self._pool, state, list(due))
            return ""
        return self._waiting(judged) or self._watching(state, judged) or _DONE

    def _send(self, move: Move) -> str:
        decision = self._gate.submit(move.candidate, move.level, unproven=True)
        self._report(decision)
        if decision.attempt and decision.attempt.outcome != "refused":
            return ""
        return decision.refusals[0].text if decision.refusals else "the platform takes no answer"

    def _trace_ahead(self, state: State, strategy: Strategy, live: Sequence[Move]) -> bool:
        """Trace what was asked for, or else with git alone what could beat the known lines."""
        if self._traces_held:
            return False
        if state.requested:
            asked = [fix for fix in leases.to_trace(state, strategy) if fix in state.requested]
            return self._trace(self._pool, state, asked)
        fixes = agenda.to_trace(state, strategy, live, self._limits.least)
        return self._trace(replace(self._pool, model=None, agent=None), state, fixes)

    def _trace(self, pool: WorkerPool, state: State, fixes: list[str]) -> bool:
        before, count = state.traces, min(len(fixes), self._most_traces - state.traces)
        if count <= 0:
            return False
        pool.trace(fixes[:count])
        # Another scan holds them, and asking again at once would only spin.
        self._traces_held = pool.contest.read().traces == before
        return True

    def _due(self, state: State, strategy: Strategy, live: Sequence[Move]) -> dict[str, str]:
        pool = self._pool
        if not pool.has_investigator or not remainder(pool.settings.budget, state.usage).tokens:
            return {}
        if state.traces >= self._most_traces:
            return {}
        due = agenda.to_investigate(state, strategy, live)
        return {fix: due[fix] for fix in due if (fix, state.misses(fix)) not in self._asked}

    def _waiting(self, judged: Sequence[tuple[Move, list[Refusal]]]) -> str:
        for move, found in judged:
            # A move with no chance may have an answer in flight, which is worth waiting for.
            is_wanted = move.chance >= self._limits.least or not move.chance
            if is_wanted and found and all(one.passing for one in found):
                return found[0].text
        return ""

    def _watching(self, state: State, judged: Sequence[tuple[Move, list[Refusal]]]) -> str:
        held = {
            move.challenge
            for move, found in judged
            if move.chance >= self._limits.least and [one.code for one in found] == ["reserve"]
        }
        now = time.time()
        if self._watch_ends is None and held:
            self._watch_ends = now + self._limits.seconds * _FOR_WATCHING
        ends = min(stalls.renewal_due(state, held), self._watch_ends or 0.0)
        return _WATCHING if now < ends else ""
