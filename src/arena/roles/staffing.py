"""Choose the team for a task, and say why each member is on it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from arena.core.errors import UsageError
from arena.core.evidence import is_builtin
from arena.core.task import Task
from arena.roles.library import Library
from arena.roles.matrix import MatrixRow
from arena.roles.role import EVIDENCE, Role, Seat

CHIEF = "reality-checker"
_CHINESE = {
    "code": "代码",
    "data": "数据",
    "design": "设计",
    "lookup": "查询",
    "ops": "运维",
    "research": "调研",
    "writing": "写作",
    "architecture": "架构",
    "prototype": "原型",
    "hardening": "加固",
    "polish": "打磨",
    "diff": "改动",
    "tests": "测试结果",
    "screenshots": "截图",
    "accessibility": "无障碍审计",
    "service": "服务响应",
    "timings": "耗时",
    "diagnostics": "静态检查结果",
    "sources": "引用来源",
}


@dataclass(frozen=True)
class Hire:
    """`role` is an id for `Library.get` and `Library.prompt`."""

    role: str
    name: str
    why: str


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
    phase: str | None = None,
    available: frozenset[str] = frozenset(),
    solver: str | None = None,
    reviewers: Sequence[str] = (),
) -> Team:
    """`available` names the evidence that the run's checks give. A diff is always there."""
    matrix = library.matrix
    usual = matrix.kinds.get(kind) or matrix.kinds["code"]
    row = matrix.phases[phase] if phase else usual
    office = _Office(library, task, available | {"diff"}, _usual_reason(task, kind, phase))
    judges = office.named_reviewers(reviewers) if reviewers else office.reviewers(row)
    if solver:
        # The user's choice stands, even when it is stuck.
        return Team(office.named_solver(solver, usual.solver), judges)
    role = office.seated(row.solver or usual.solver, "solver", usual.solver)
    first = office.expert(role) or office.hire(role, office.usual)
    spares = (row.understudy, usual.understudy)
    return Team(first, judges, office.understudy([s for s in spares if s and s != first.role]))


def _usual_reason(task: Task, kind: str, phase: str | None) -> str:
    if phase:
        return task.say(
            f"the matrix's choice for the {phase} phase", f"任务矩阵为{_CHINESE[phase]}阶段指定"
        )
    return task.say(
        f"the matrix's choice for {kind} tasks", f"任务矩阵为{_CHINESE.get(kind, kind)}类任务指定"
    )


@dataclass(frozen=True)
class _Office:
    library: Library
    task: Task
    available: frozenset[str]
    usual: str

    def hire(self, role: Role, why: str) -> Hire:
        return Hire(role.id, role.name_in(self.task.language), why)

    def seated(self, id: str, seat: Seat, host: str) -> Role:
        """An imported role has no seat of its own: it lends its expertise to `host`."""
        role = self.library.get(id)
        if "/" in role.id and role.id in self.library.imported:
            role = self.library.get(f"{'solver' if '/' in host else host}+{role.id}")
        if role.seat != seat:
            ids = ", ".join(other.id for other in self.library.own() if other.seat == seat)
            raise UsageError(f"`{role.id}` is not a {seat}", f"Choose from {ids}")
        return role

    def expert(self, host: Role) -> Hire | None:
        """The solver with the expertise of an imported role that clearly fits, if one does."""
        if not self.library.libraries or "/" in host.id:
            return None
        from arena.roles.search.hiring import rank

        for match in rank(self.library, self.task, limit=3).clear:
            role = self.library.get(f"{host.id}+{match.id}")
            # Nobody asked for it, so it may not cost the solver its means to read and edit.
            if role.tools is None or {"read", "edit"} <= set(role.tools):
                english = f"{self.usual}, with the expertise of {match.id}, which fits the task"
                chinese = f"{self.usual}，并借用与任务相符的 {match.id} 的专长"
                return self.hire(role, self.task.say(english, chinese))
        return None

    def named_solver(self, id: str, host: str) -> Hire:
        why = self.task.say("named by the user", "由用户指定")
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
        why = self.task.say("named by the user", "由用户指定")
        return tuple(self.hire(role, why) for role in roles)

    def reviewers(self, row: MatrixRow) -> tuple[Hire, ...]:
        hires = {role.id: self.hire(role, self.usual) for role in self._served(row.reviewers)}
        if not hires:
            why = self.task.say("the chief reviewer needs only the diff", "首席评审只需要改动本身")
            hires[CHIEF] = self.hire(self.library.get(CHIEF), why)
        for role in self._served(row.specialists):
            if call := self._call_for(role):
                hires.setdefault(role.id, self.hire(role, call))
        return tuple(hires.values())

    def understudy(self, ids: Sequence[str]) -> Hire | None:
        if not ids:
            return None
        why = self.task.say("takes over if the solver is stuck", "执行者卡住时接手")
        return self.hire(self.seated(ids[0], "solver", "solver"), why)

    def _served(self, ids: Sequence[str]) -> list[Role]:
        roles = (self.seated(id, "reviewer", CHIEF) for id in ids)
        return [role for role in roles if self.available.issuperset(role.needs)]

    def _call_for(self, role: Role) -> str | None:
        if cues := self.library.matrix.cues.get(role.id):
            cue = next((cue for cue in cues if _mentions(self.task.text, cue)), None)
            return cue and self.task.say(f"the task mentions {cue}", f"任务提到了{cue}")
        needs = [need for need in role.needs if need != "diff"]
        if not needs:
            return self.usual
        chinese = "、".join(_CHINESE[need] for need in needs)
        return self.task.say(
            f"the checks give its evidence: {', '.join(needs)}", f"检查会产出{chinese}"
        )


def _check_for(need: str) -> str:
    check = EVIDENCE[need]
    return f"--check '{check} …'" if is_builtin(check) else "a --check that runs tests"


def _mentions(text: str, cue: str) -> bool:
    pattern = rf"(?<![a-z0-9]){re.escape(cue)}s?(?![a-z])" if cue.isascii() else re.escape(cue)
    return re.search(pattern, text, re.IGNORECASE) is not None
