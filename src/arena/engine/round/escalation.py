"""Stage two of routing: reading a job's events for trouble, and climbing the ladder out of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from arena.core.events import Decided, Escalated, Proposed
from arena.core.task import Task

Rung = Literal["fresh", "role", "model", "tier", "stuck"]

# An outside agent has no ladder, and is stuck at this repeat.
MOST_REPEATS = 3
_PATIENCE = 3


@dataclass(frozen=True)
class Ladder:
    """The rungs that exist for this job, lowest first."""

    rungs: tuple[Rung, ...]

    @classmethod
    def of(
        cls, *, rounds: int, small: bool, role: bool, model: bool, tier: bool, soft: bool
    ) -> "Ladder":
        # Fresh samples are a small model's best chance, so they get the rounds that are spare.
        fresh = max(2, rounds - 2 - 2 * model) if small else 2
        rungs: list[Rung] = ["fresh"] * fresh
        rungs += ["role"] if role else []
        rungs += ["model"] if model else []
        if tier:
            rungs.insert(0 if soft else len(rungs), "tier")
        return cls(tuple(rungs))

    def next(self, climbed: Sequence[Escalated], signal: str) -> Rung:
        left = list(self.rungs)
        for step in climbed:
            if step.step in left:
                left.remove(step.step)
        if signal == "gave_up":
            # An honest refusal is not worth asking the same model about again.
            return "model" if "model" in left else "stuck"
        return left[0] if left else "stuck"


def signal(
    proposed: Proposed, decided: Sequence[Decided], climbed: Sequence[Escalated], small: bool
) -> str | None:
    """What, if anything, says that another round of the same will not help."""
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


def why(signal: str, task: Task) -> str:
    return task.say(f"run.signal_{signal}")
