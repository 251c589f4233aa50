"""Chooses the team for a task, and says why each member is on it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from arena import messages
from arena.core.errors import UsageError
from arena.core.evidence import is_builtin
from arena.core.task import Task
from arena.roles.lessons import Lesson
from arena.roles.library import Library
from arena.roles.matrix import MatrixRow
from arena.roles.role import EVIDENCE, Role, Seat

CHIEF = "reality-checker"


@dataclass(frozen=True)
class Hire:
    """Names a chosen role and why. `role` is an id for `Library.get` and `Library.prompt`."""

    role: str
    name: str
    why: str
    # It joins because a lesson of its own concerns the task.
    is_trained: bool = False


@dataclass(frozen=True)
class Team:
    solver: Hire
    reviewers: tuple[Hire, ...]
    # Another solver, for when the first is stuck.
    understudy: Hire | None = None


def staff(
    library: Library,
    task: Task,
    *,
    kind: str,
    phases: Sequence[str] = (),
    available: frozenset[str] = frozenset(),
    solver: str | None = None,
    reviewers: Sequence[str] = (),
    lessons: Sequence[Lesson] = (),
    expert: str = "",
) -> Team:
    """Choose a team.

    `available` names the evidence that the checks give, besides the diff. The owners of `lessons`
    join, unless the user named the reviewers. `expert` is an imported role to add to the solver.
    """
    matrix = library.matrix
    usual = matrix.kinds.get(kind) or matrix.kinds["code"]
    row = _joined([matrix.phases[phase] for phase in phases] or [usual])
    staffer = _Staffer(library, task, available | {"diff"}, _usual_reason(task, kind, phases))
    judges = staffer.named_reviewers(reviewers) if reviewers else staffer.reviewers(row, lessons)
    if solver:
        # The user's choice stands, even when it is stuck.
        return Team(staffer.named_solver(solver, usual.solver), judges)
    role = staffer.seated(row.solver or usual.solver, "solver", usual.solver)
    first = staffer.with_expertise(role, expert)
    spares = (row.understudy, usual.understudy)
    return Team(first, judges, staffer.understudy([s for s in spares if s and s != first.role]))


def _joined(rows: Sequence[MatrixRow]) -> MatrixRow:
    return MatrixRow(
        solver=next((row.solver for row in rows if row.solver), ""),
        understudy=next((row.understudy for row in rows if row.understudy), ""),
        reviewers=tuple(role for row in rows for role in row.reviewers),
        specialists=tuple(role for row in rows for role in row.specialists),
    )


def _usual_reason(task: Task, kind: str, phases: Sequence[str]) -> str:
    if phases:
        names = task.say("staffing.comma").join(_name(task, phase) for phase in phases)
        return task.say("staffing.matrix_choice_phase", phase=names)
    return task.say("staffing.matrix_choice_kind", kind=_name(task, kind))


def _name(task: Task, word: str) -> str:
    """Translate a kind's name, unless it is a project's own that the catalogue lacks."""
    key = f"staffing.name_{word}"
    return task.say(key) if messages.exists(key) else word


@dataclass(frozen=True)
class _Staffer:
    library: Library
    task: Task
    available: frozenset[str]
    usual: str

    def hire(self, role: Role, why: str) -> Hire:
        return Hire(role.id, role.name_in(self.task.language), why)

    def seated(self, id: str, seat: Seat, host: str) -> Role:
        """Get the role for a seat. An imported role has none, and adds its expertise to `host`."""
        role = self.library.get(id)
        if "/" in role.id and role.id in self.library.imported:
            role = self.library.get(f"{'solver' if '/' in host else host}+{role.id}")
        if role.seat != seat:
            ids = ", ".join(other.id for other in self.library.own() if other.seat == seat)
            raise UsageError(f"`{role.id}` is not a {seat}", f"Choose from {ids}")
        return role

    def with_expertise(self, host: Role, expert: str) -> Hire:
        if expert not in (self.library.imported if expert else ()) or "/" in host.id:
            return self.hire(host, self.usual)
        why = self.task.say("staffing.with_expertise", usual=self.usual, role=expert)
        return self.hire(self.library.get(f"{host.id}+{expert}"), why)

    def named_solver(self, id: str, host: str) -> Hire:
        why = self.task.say("staffing.named_user")
        return self.hire(self.seated(id, "solver", host), why)

    def named_reviewers(self, ids: Sequence[str]) -> tuple[Hire, ...]:
        roles = dict.fromkeys(self.seated(id, "reviewer", CHIEF) for id in ids)
        for role in roles:
            if missing := [need for need in role.needs if need not in self.available]:
                checks = dict.fromkeys(_check_for(need) for need in missing)
                raise UsageError(
                    f"`{role.id}` needs evidence that no check here gives: {', '.join(missing)}",
                    f"Add {' and '.join(checks)}, or name another reviewer",
                )
        why = self.task.say("staffing.named_user")
        return tuple(self.hire(role, why) for role in roles)

    def reviewers(self, row: MatrixRow, lessons: Sequence[Lesson]) -> tuple[Hire, ...]:
        hires = {role.id: self.hire(role, self.usual) for role in self._served(row.reviewers)}
        if not hires:
            why = self.task.say("staffing.chief_reviewer_needs")
            hires[CHIEF] = self.hire(self.library.get(CHIEF), why)
        for role in self._served(row.specialists):
            if call := self._call_for(role):
                hires.setdefault(role.id, self.hire(role, call))
        for hired in self._trained(lessons):
            hires.setdefault(hired.role, hired)
        return tuple(hires.values())

    def understudy(self, ids: Sequence[str]) -> Hire | None:
        if not ids:
            return None
        why = self.task.say("staffing.takes_over_if")
        return self.hire(self.seated(ids[0], "solver", "solver"), why)

    def _trained(self, lessons: Sequence[Lesson]) -> Iterator[Hire]:
        """Hire the lessons' owners. Each needs only the diff to apply its lesson."""
        reviewers = {r.id: r for r in self.library.own() if r.seat == "reviewer"} if lessons else {}
        for lesson in lessons:
            if role := reviewers.get(lesson.reviewer.partition("+")[0]):
                why = self.task.say("staffing.trained_by", lesson=lesson.id, version=role.version)
                yield replace(self.hire(role, why), is_trained=True)

    def _served(self, ids: Sequence[str]) -> list[Role]:
        roles = (self.seated(id, "reviewer", CHIEF) for id in ids)
        return [role for role in roles if self.available.issuperset(role.needs)]

    def _call_for(self, role: Role) -> str | None:
        if cues := self.library.matrix.cues.get(role.id):
            cue = next((cue for cue in cues if _mentions(self.task.text, cue)), None)
            return cue and self.task.say("staffing.task_mentions", cue=cue)
        needs = [need for need in role.needs if need != "diff"]
        if not needs:
            return self.usual
        names = self.task.say("staffing.comma").join(_name(self.task, need) for need in needs)
        return self.task.say("staffing.checks_give_evidence", needs=names)


def _check_for(need: str) -> str:
    check = EVIDENCE[need]
    return f"--check '{check} …'" if is_builtin(check) else "a --check that runs tests"


def _mentions(text: str, cue: str) -> bool:
    pattern = rf"(?<![a-z0-9]){re.escape(cue)}s?(?![a-z])" if cue.isascii() else re.escape(cue)
    return re.search(pattern, text, re.IGNORECASE) is not None
