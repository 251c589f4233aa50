"""Plays a contest unattended: traces what could beat the best move, then sends the best move."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from arena.contest.planning import Move, moves
from arena.contest.scanning import leases
from arena.contest.scanning.worker_pool import WorkerPool
from arena.contest.state import State
from arena.contest.strategy import Strategy
from arena.contest.submission.gate import Decision, SubmissionGate
from arena.contest.submission.refusals import refusals
from arena.core.errors import SetupError

_SHORTEST_WAIT, _LONGEST_WAIT = 0.1, 15.0
_DONE = "done"


@dataclass(frozen=True, kw_only=True)
class PlayLimits:
    # No answer with a lower chance is sent.
    least: float = 0.05
    traces: int = 500
    seconds: float = 3600.0


@dataclass(frozen=True)
class Ending:
    why: Literal["done", "time"]
    # What it was waiting for when the time ran out.
    waiting: str = ""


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
            return Ending("done")
        if not waiting:
            pause = _SHORTEST_WAIT
            continue
        if waiting.split()[:3] != earlier.split()[:3]:
            notify(f"Waiting: {waiting}")
        time.sleep(max(min(pause, deadline - time.monotonic()), 0))
        pause = min(pause * 1.5, _LONGEST_WAIT)
        player.look()
    return Ending("time", waiting)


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
        self._blind = ""

    def look(self) -> None:
        self._traces_held = False
        try:
            self._gate.sync()
            self._blind = ""
        except SetupError as error:
            self._blind = str(error)

    def step(self) -> str:
        """Do one thing. Returns nothing if it did, else what it waits for, or `_DONE`."""
        state, down = self._pool.contest.read(), self._gate.team_problem
        # What an outage kept this member from sifting may be free once the server is back.
        if self._sifted_with is None or (self._sifted_with is False and not down):
            self._sifted_with = not down
            self._pool.scan(0)
            return ""
        strategy = Strategy(state)
        best, waiting = self._best(state, strategy)
        if down or self._blind:
            best, waiting = None, down or self._blind
        if self._trace(state, strategy, best):
            return ""
        if best is None:
            return waiting or _DONE
        decision = self._gate.submit(best.candidate, best.level)
        self._report(decision)
        if decision.attempt and decision.attempt.outcome != "refused":
            return ""
        return decision.refusals[0].text if decision.refusals else "the platform takes no answer"

    def _best(self, state: State, strategy: Strategy) -> tuple[Move | None, str]:
        waiting = ""
        for move in moves(state, strategy):
            found, is_likely = refusals(state, move, time.time()), move.chance >= self._limits.least
            if is_likely and not found:
                return move, ""
            # A move with no chance may have an answer in flight, which is worth waiting for.
            if found and all(one.passing for one in found) and (is_likely or not move.chance):
                waiting = waiting or found[0].text
        return None, waiting

    def _trace(self, state: State, strategy: Strategy, best: Move | None) -> bool:
        """Trace the commits that could prove a better line than `best`, if there are any."""
        if (best and best.level > 1) or self._traces_held:
            return False
        least = best.chance if best else self._limits.least
        rivals = [s for s in leases.to_trace(state, strategy, True).values() if s >= least]
        count = min(len(rivals), self._most_traces - state.traces, 10 * self._pool.workers)
        if count <= 0:
            return False
        before = state.traces
        self._pool.scan(count, useful_only=True)
        # Another scan holds them, and asking again at once would only spin.
        self._traces_held = self._pool.contest.read().traces == before
        return True
