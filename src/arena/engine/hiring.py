"""Lets the run's model pick one imported role for the solver, or decline them all."""

from functools import partial

from arena.agents.asking import is_small
from arena.agents.judging.inquiry import Unanswered
from arena.agents.recruiter import Candidate, pick
from arena.core.events import Hired
from arena.core.task import Task
from arena.engine import team as teams
from arena.engine.agents import Seat
from arena.engine.context import HIRING, Run
from arena.engine.job import Job
from arena.engine.round.agent_workspace import AgentWorkspace
from arena.roles.expertise import parts_of
from arena.roles.library import Library

RECRUITER = "team-architect"


def hire_expert(run: Run, job: Job) -> None:
    """Record the choice as `run.hired`. Where nobody can judge the shortlist, nobody is hired."""
    if run.guidance.library.libraries and not run.settings.solver:
        run.log.step(HIRING, Hired, partial(_ask, run, job))


def candidates(library: Library, task: Task) -> list[Candidate]:
    from arena.roles.search.hiring import rank

    found = (library.imported[match.id] for match in rank(library, task).matches)
    return [
        Candidate(role.id, role.description, tuple(p.text for p in parts_of(library.text_of(role))))
        for role in found
        # Nobody asked for the role, so it may not cost the solver its means to read and edit.
        if (tools := library.get(role.id).tools) is None or {"read", "edit"} <= set(tools)
    ]


def _ask(run: Run, job: Job) -> Hired:
    model = run.agents.solver_model
    if model and is_small(model):
        # It is shown only the opening of a role.
        return Hired()
    seat = Seat(model.spec, model) if model else run.agents.adviser
    if seat is None or not (shortlist := candidates(run.guidance.library, job.task)):
        return Hired()
    run.limits.check()
    role = teams.prompt(run.guidance, RECRUITER, job.task, model)
    respondent = run.respondent(seat.holder, HIRING, RECRUITER, job.cancel)
    with AgentWorkspace(run, job, job.base, seat=RECRUITER, agent=seat.name, step=HIRING) as desk:
        try:
            return pick(respondent, desk, role, job.task, shortlist)
        except Unanswered as error:
            return Hired(why=error.cause)
