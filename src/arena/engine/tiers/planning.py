"""Asks the planner for a graph of subtasks, and for another if one of them fails."""

from collections.abc import Sequence
from dataclasses import replace

from arena.agents.asking import is_small
from arena.agents.planner import Setback, plan
from arena.core.events import Began, Planned, Staffed, Subtask
from arena.engine import team as teams
from arena.engine.context import Run
from arena.engine.job import Job

ROLE = teams.PLANNER
_MOST_FILES = 2000


def planned(run: Run, job: Job, step: str = "plan") -> Planned:
    return run.log.step(step, Planned, lambda: _ask(run, job, step, None))


def can_replan(run: Run) -> bool:
    """A small model would only give the same plan again."""
    return run.agents.thinker is not None and not is_small(run.agents.thinker)


def replanned(run: Run, job: Job, setback: Setback) -> Planned:
    """Give the finished subtasks and a new plan for the rest, or else the old plan and why."""

    def ask() -> Planned:
        new = _ask(run, job, "replan", setback)
        if not new.subtasks:
            return Planned(subtasks=setback.plan, problem=new.problem)
        return Planned(subtasks=(*setback.finished, *_renamed(new.subtasks, setback.plan)))

    return run.log.step("replan", Planned, ask)


def _renamed(new: Sequence[Subtask], old: Sequence[Subtask]) -> list[Subtask]:
    """An id names steps in the journal, so a new subtask may not have an old one's."""
    taken, suffix = {subtask.id for subtask in old}, ""
    while any(subtask.id + suffix in taken for subtask in new):
        suffix += "-2"
    return [
        replace(one, id=one.id + suffix, after=tuple(name + suffix for name in one.after))
        for one in new
    ]


def _ask(run: Run, job: Job, step: str, setback: Setback | None) -> Planned:
    model, task, library = run.agents.thinker, job.briefed, run.guidance.library
    if model is None:
        return Planned(problem=task.say("tiers.there_no_model"))
    member = teams.planner(run.guidance, run.agents, task)
    run.log.append(Staffed(scope="plan", members=(member,)), "plan/staff")
    run.log.append(Began(scope="plan", step="plan", who=ROLE))
    files = sorted(run.store.files(job.start), key=lambda path: path.count("/"))[:_MOST_FILES]
    return plan(
        run.recorded(model, step, ROLE),
        teams.prompt(run.guidance, ROLE, task, model),
        run.clarified(task),
        files,
        job.checks.proving,
        [role.id for role in library.own() if role.seat == "solver"],
        may_choose_phases=not job.phases and setback is None,
        setback=setback,
    )
