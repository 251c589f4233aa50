"""Asking the planner for a graph of subtasks, once in a run."""

from arena.agents.planner import plan
from arena.core.events import Began, Planned, Staffed
from arena.engine import team as teams
from arena.engine.context import Run
from arena.engine.job import Job

ROLE = teams.PLANNER
_MOST_FILES = 2000


def planned(run: Run, job: Job) -> Planned:
    return run.log.step("plan", Planned, lambda: _ask(run, job))


def _ask(run: Run, job: Job) -> Planned:
    model, task, library = run.agents.thinker, job.task, run.guidance.library
    if model is None:
        return Planned(problem=task.say("tiers.there_no_model"))
    member = teams.planner(run.guidance, run.agents, task)
    run.log.append(Staffed(scope="plan", members=(member,)), "plan/staff")
    run.log.append(Began(scope="plan", step="plan", who=ROLE))
    files = sorted(run.store.files(job.start), key=lambda path: path.count("/"))[:_MOST_FILES]
    return plan(
        run.recorded(model, "plan", ROLE),
        teams.prompt(run.guidance, ROLE, task, model),
        task,
        files,
        job.checks.proving,
        [role.id for role in library.own() if role.seat == "solver"],
    )
