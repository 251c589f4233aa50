"""Notices that a solver is in trouble, and tries a fresh start, another role, model or tier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from arena.agents.asking import is_small
from arena.core.events import Decided, Escalated, Proposed
from arena.engine.context import Run
from arena.engine.job import Job
from arena.engine.round.solving import SolverSeat
from arena.roles.staffing import Team

Rung = Literal["fresh", "role", "model", "tier", "stuck"]

# An outside agent has no ladder, and is stuck at this repeat.
_MOST_REPEATS = 3
_PATIENCE = 3


@dataclass(frozen=True)
class NextTier:
    # Tries for a plan, and says whether the next tier takes over.
    takes_over: Callable[[], bool]
    # The tier was in doubt, so this is the first thing to try.
    comes_first: bool


@dataclass
class Escalator:
    run: Run
    job: Job
    team: Team
    seat: SolverSeat
    next_tier: NextTier | None
    climbed: list[Escalated] = field(default_factory=list)

    def after(self, proposed: Proposed, decided: Sequence[Decided]) -> Rung | None:
        """Take the next step up, if this round calls for one, and say which it was."""
        model = self.seat.model
        signal = _signal(proposed, decided, self.climbed, bool(model and is_small(model)))
        if model is None and signal != "gave_up":
            signal = "repeat" if sum(d.repeat for d in decided) >= _MOST_REPEATS else None
        return self._climb(proposed.round, signal) if signal else None

    def _climb(self, number: int, signal: str) -> Rung | None:
        run, job, seat = self.run, self.job, self.seat
        rung = self._next(signal) if seat.model else "stuck"
        if rung != "stuck" and number == run.settings.max_rounds:
            # No round is left to climb in. Only repeating itself after a climb makes it stuck.
            if signal != "repeat" or not self.climbed:
                return None
            rung = "stuck"
        if rung == "stuck" and signal == "failed":
            return None
        to = {"tier": "complex"}.get(rung, "")
        if rung == "role" and self.team.understudy:
            seat.role = to = self.team.understudy.role
        if rung == "model" and (strong := run.agents.strong_model):
            seat.model, seat.fresh, to = strong, -1, strong.spec
        seat.fresh += 1
        why = job.task.say(f"run.signal_{signal}")
        step = Escalated(scope=job.scope, round=number, step=rung, signal=signal, why=why, to=to)
        run.log.append(step, job.key(number, "escalate", rung))
        self.climbed.append(step)
        if rung == "tier" and not (self.next_tier and self.next_tier.takes_over()):
            return self._climb(number, signal)
        return rung

    def _next(self, signal: str) -> Rung:
        left = self._rungs()
        for step in self.climbed:
            if step.step in left:
                left.remove(step.step)
        if signal == "gave_up":
            # An honest refusal is not worth asking the same model about again.
            return "model" if "model" in left else "stuck"
        return left[0] if left else "stuck"

    def _rungs(self) -> list[Rung]:
        """List the steps that exist for this job, lowest first."""
        agents, rounds = self.run.agents, self.run.settings.max_rounds
        small = bool(agents.solver_model and is_small(agents.solver_model))
        # Fresh samples are a small model's best chance, so they get the rounds that are spare.
        fresh = max(2, rounds - 2 - 2 * bool(agents.strong_model)) if small else 2
        rungs: list[Rung] = ["fresh"] * fresh
        rungs += ["role"] if self.team.understudy else []
        rungs += ["model"] if agents.strong_model else []
        if self.next_tier and not small:
            rungs.insert(0 if self.next_tier.comes_first else len(rungs), "tier")
        return rungs


def _signal(
    proposed: Proposed, decided: Sequence[Decided], climbed: Sequence[Escalated], small: bool
) -> str | None:
    """Name the sign, if there is one, that another round of the same will not help."""
    last = decided[-1]
    if proposed.attempt.gave_up:
        return "gave_up" if sum(d.reason == "gave_up" for d in decided) > 1 else None
    if proposed.attempt.cut_off:
        return "cut_off"
    if last.repeat:
        return "repeat"
    if small and last.reason in ("checks_failed", "tampering"):
        return "failed"
    since = [d for d in decided if d.round > (climbed[-1].round if climbed else 0)]
    recent = since[-_PATIENCE:]
    if len(recent) < _PATIENCE:
        return None
    if len({failure(d) for d in recent}) == 1:
        return "same_failure"
    return "stall" if min(d.score for d in recent[1:]) >= recent[0].score else None


def failure(decided: Decided) -> frozenset[str]:
    return frozenset(finding.id for finding in decided.open)
