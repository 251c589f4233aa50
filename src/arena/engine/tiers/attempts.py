"""Runs independent solvers side by side for `--attempts`, and keeps the best outcome."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from arena.core.errors import Cancelled, CannotJudge
from arena.core.events import Decided
from arena.core.record import records
from arena.core.score import Rank, rank
from arena.engine.context import Run
from arena.engine.job import Job, Outcome
from arena.engine.parallel import side_by_side
from arena.engine.round.examiner import Examiner
from arena.engine.round.loop import carry_out

_NO_CANDIDATE = Rank(True, 10**9, 0, 0, 0)


def race(run: Run, job: Job, count: int) -> Outcome:
    _ = Examiner(run, job).baseline
    scopes = tuple(f"attempt-{number + 1}" for number in range(count))
    jobs = [
        replace(job, scope=scope, rivals=scopes, cancel=run.limits.part()).hinted(fresh=number)
        for number, scope in enumerate(scopes)
    ]
    # A resumed race that was already won is not run again.
    won = [d.scope for d in records(run.log.events, Decided) if d.converged]
    jobs = [one for one in jobs if one.scope in won[:1]] or jobs
    ends = side_by_side([partial(_attempt, run, one, jobs) for one in jobs], run.limits.stop)
    outcomes = [end for end in ends if isinstance(end, Outcome)]
    if approved := [outcome for outcome in outcomes if outcome.approved]:
        return approved[0]
    for end in ends:
        if not isinstance(end, Outcome):
            raise end
    return min(outcomes, key=lambda outcome: (not outcome.asked, _standing(outcome)))


def _attempt(run: Run, job: Job, rivals: Sequence[Job]) -> Outcome | Cancelled | CannotJudge:
    """One attempt's trouble does not matter if another wins."""
    try:
        outcome = carry_out(run, job)
    except (Cancelled, CannotJudge) as error:
        return error
    if outcome.approved:
        for rival in rivals:
            rival.cancel.set()
    return outcome


def _standing(outcome: Outcome) -> Rank:
    verdict = outcome.verdict
    if not verdict or not verdict.examination or verdict.reason == "no_change":
        return _NO_CANDIDATE
    return rank(verdict.examination, verdict.scoring)
