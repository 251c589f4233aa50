"""Chooses the roles for a job, and records who fills them and why."""

from collections.abc import Sequence
from typing import cast

from arena.agents.external.outside import ExternalAgent
from arena.core.chat import Model
from arena.core.events import Hired, Member, Seat, Staffed
from arena.core.task import Task
from arena.engine.agents import Agents
from arena.engine.guidance import Guidance
from arena.engine.job import Job
from arena.engine.reviewer_evidence import evidence_from
from arena.roles.relevance import Work, applies, relevant
from arena.roles.staffing import Hire, Team, staff
from arena.settings import Settings

PROGRAM = "program"
ANSWERER, PLANNER = "simple-answerer", "task-analyser"
_ROLE_TOKENS = 4000
# For a role with the parts that were picked from an imported one.
_PICKED_TOKENS = 2000


def hire(guidance: Guidance, settings: Settings, job: Job, work: Work, expert: str = "") -> Team:
    lessons = guidance.lessons if job.is_root else ()
    taught = [lesson.check for lesson in lessons if lesson.check and applies(lesson, work)]
    available = evidence_from([*job.checks.visible, *taught])
    if "tests" in available and (settings.reviewers or "polish" in job.phases):
        available |= {"timings"}
    return staff(
        guidance.library,
        job.task,
        kind=job.kind,
        phases=job.phases,
        available=available,
        solver=job.hints.role or (None if "architecture" in job.phases else settings.solver),
        reviewers=settings.reviewers if job.is_root else (),
        # Every phase's reviewers are shown the lessons, so their owners need look only at the last.
        lessons=relevant(lessons, work) if "polish" in job.phases or not job.phases else (),
        expert="" if "architecture" in job.phases else expert,
    )


def reviewing(team: Team, job: Job, tree: str | None = None) -> list[Hire]:
    """List the reviewers for whom `tree` is new."""
    seen = job.seen_by if tree == job.start else ()
    return [hired for hired in team.reviewers if job.is_reviewed and hired.role not in seen]


def shares_one_review(agents: Agents, job: Job) -> bool:
    """Say whether one conversation has every role's checklist, as an outside reviewer's has."""
    return job.one_review or not agents.reviewer_model


def panel(team: Team, agents: Agents, job: Job, tree: str | None = None) -> Sequence[Hire]:
    """List the roles that are each asked for a review of `tree`."""
    hired = reviewing(team, job, tree) if agents.reviewer or agents.reviewer_model else []
    return hired[:1] if shares_one_review(agents, job) else hired


def staffed(
    team: Team, agents: Agents, guidance: Guidance, job: Job, work: Work, has_tester: bool
) -> Staffed:
    members = []
    if agents.solver or agents.solver_model:
        members.append(
            _member("solver", team.solver, agent_name(agents.solver, agents.solver_model))
        )
    agent = agent_name(agents.reviewer, agents.reviewer_model)
    if agent == PROGRAM:
        why = job.task.say("run.no_reviewer_named")
        members.append(Member(seat="reviewer", role=PROGRAM, name="Arena", agent=agent, why=why))
    else:
        asked = panel(team, agents, job)
        seated = (one for one in reviewing(team, job) if one in asked or one.is_trained)
        members += [_member("reviewer", hired, agent) for hired in seated]
    tester = agents.tester if has_tester else None
    for seat, held in (("tester", tester), ("referee", agents.referee)):
        name, why = (job.task.say(f"run.seat_{seat}{part}") for part in ("", "_why"))
        members += [_member(cast(Seat, seat), Hire(seat, name, why), held.name)] if held else []
    taught = relevant(guidance.lessons, work)
    return Staffed(
        scope=job.scope,
        members=tuple(members),
        checks=job.checks.visible,
        found=job.checks.found,
        lessons=tuple(lesson.id for lesson in taught),
    )


def answerer(guidance: Guidance, agents: Agents, task: Task) -> Member:
    why = task.say("run.one_reply_settles")
    hired = Hire(ANSWERER, guidance.library.get(ANSWERER).name_in(task.language), why)
    return _member("answerer", hired, agent_name(agents.solver, agents.solver_model))


def planner(guidance: Guidance, agents: Agents, task: Task) -> Member:
    why = task.say("run.task_several_parts")
    hired = Hire(PLANNER, guidance.library.get(PLANNER).name_in(task.language), why)
    return _member("planner", hired, agent_name(None, agents.thinker))


def _member(seat: Seat, hired: Hire, agent: str) -> Member:
    return Member(seat=seat, role=hired.role, name=hired.name, agent=agent, why=hired.why)


def agent_name(outsider: ExternalAgent[object] | None, model: Model | None) -> str:
    return outsider.name if outsider else model.spec if model else PROGRAM


def prompt(
    guidance: Guidance, role: str, task: Task, model: Model | None, hired: Hired | None = None
) -> str:
    parts = hired.parts if hired and role.endswith(f"+{hired.role}") else None
    most = _ROLE_TOKENS if parts is None else _PICKED_TOKENS
    room = min(most, model.abilities.context_tokens // 8) if model else most
    return guidance.library.prompt(
        role, language=task.language, max_tokens=room, task=task.text, parts=parts
    )
