"""Gives the solver one turn, and captures the tree that it leaves."""

from dataclasses import dataclass, replace

from arena.core.chat import Model
from arena.core.events import Began, Proposed
from arena.core.protocols import Attempt, Brief, Solver
from arena.engine import team as teams
from arena.engine.agents import context_of
from arena.engine.context import Run
from arena.engine.job import Job
from arena.engine.round import brief as briefs
from arena.engine.round.agent_workspace import AgentWorkspace
from arena.engine.round.documents import as_amended

_MOST_CHANGED = 200


@dataclass
class SolverSeat:
    """Holds the role and model that solve next. Escalation changes them."""

    role: str
    model: Model | None
    fresh: int


def solve(
    run: Run, job: Job, seat: SolverSeat, round: int, start: str, feedback: briefs.Feedback
) -> Proposed:
    step = job.key(round, "solve")
    agent = teams.agent_name(run.agents.solver, seat.model)
    job = replace(job, task=run.clarified(as_amended(run, job, start).briefed))
    run.limits.check()
    run.log.append(Began(scope=job.scope, round=round, step="solve", who=seat.role))
    brief = Brief(
        task=job.task,
        text=briefs.write(run, job, feedback),
        round=round,
        role=teams.prompt(run.guidance, seat.role, job.task, seat.model, run.hired),
        checks=feedback.checks,
        findings=feedback.findings,
        files=job.hints.files,
        fresh=seat.fresh,
        tools=run.guidance.library.get(seat.role).tools,
    )
    with AgentWorkspace(
        run, job, start, round=round, seat=seat.role, agent=agent, step=step
    ) as desk:
        attempt = _solver(run, job, seat, step).solve(brief, desk)
        tree = desk.capture()
        if lost := desk.left_out(tree):
            attempt = attempt or Attempt()
            asked = job.task.say("landing.left_out", files=", ".join(lost[:10]))
            attempt = replace(attempt, question=f"{attempt.question}\n{asked}".strip())
    changed = [change.path for change in run.store.changes(start, tree)]
    return Proposed(
        scope=job.scope,
        round=round,
        tree=tree,
        author=f"solver {seat.role} ({agent})",
        context=context_of(run.agents.solver, step),
        attempt=attempt or Attempt(),
        changed=tuple(changed[:_MOST_CHANGED]),
    )


def _solver(run: Run, job: Job, seat: SolverSeat, step: str) -> Solver:
    if run.agents.solver:
        return run.agents.solver.agent
    # The editing code is large, and only a model that solves needs it.
    from arena.agents.solver import ModelSolver

    assert seat.model
    return ModelSolver(run.recorded(seat.model, step, seat.role, job.cancel))
