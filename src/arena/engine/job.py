"""Describes one job (a medium run, an attempt, a subtask or a phase) and its outcome."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Protocol

from arena.checks.findings.written_tests import WrittenTests
from arena.core.events import MAIN, Decided, Reviewed
from arena.core.facts import Fact, Tested, TestsWritten
from arena.core.result import Reason
from arena.core.task import Material, Task
from arena.core.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class Checks:
    """What a job's candidates must pass."""

    given: tuple[str, ...] = ()
    # The project's own, which apply where the change touches code.
    found: tuple[str, ...] = ()
    # A planner's. They must pass, and prove nothing.
    extra: tuple[str, ...] = ()
    # An earlier phase's tree, whose tests must all go on passing.
    floor: str | None = None
    # Files with conflict markers. Their absence is then the only check.
    conflicts: tuple[str, ...] = ()

    @property
    def proving(self) -> tuple[str, ...]:
        return self.given + self.found

    @property
    def visible(self) -> tuple[str, ...]:
        return self.proving + self.extra

    def with_extra(self, commands: Iterable[str]) -> "Checks":
        return replace(self, extra=tuple(dict.fromkeys((*self.extra, *commands))))


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the solver alone is told. None of it bears on the verdict."""

    role: str | None = None
    files: tuple[str, ...] = ()
    background: str = ""
    # Above 0, the solver samples differently from the start.
    fresh: int = 0


@dataclass(frozen=True)
class Design:
    """The approved architecture. Later work may add to its end, and change nothing else."""

    path: str
    text: str

    def is_kept_in(self, text: str) -> bool:
        # A formatter may wrap it anew.
        return "".join(text.split()).startswith("".join(self.text.split()))


class Testing(Protocol):
    """The run's one tester."""

    @property
    def is_expected(self) -> bool:
        """Say whether it tests every candidate. Otherwise it tests those that change code."""

    def start(self) -> object:
        """Set it to work in the background, unless it has begun."""

    def written(self) -> TestsWritten: ...

    def tested(self, tree: str) -> Tested: ...

    @property
    def tests(self) -> WrittenTests: ...


@dataclass(frozen=True, kw_only=True)
class Job:
    scope: str = MAIN
    task: Task
    kind: str
    phases: tuple[str, ...] = ()
    cancel: threading.Event
    # What candidates are compared with, and the work that the first round goes on from.
    base: str
    start: str
    # The first round judges `start` as it is, and calls no solver.
    judge_first: bool = False
    # Its verdict can be the run's, so holdouts, lessons and the user's Python checks apply.
    is_root: bool = True
    # The scopes of the attempts that race with this one.
    rivals: tuple[str, ...] = ()
    checks: Checks = Checks()
    clean_rounds: int = 1
    strict: bool = False
    tester: Testing | None = None
    hints: Hints = Hints()
    design: Design | None = None
    # A solver that gives up ends the job at once, since the planner can do something about it.
    may_hand_back: bool = False
    # False for a part that only its checks judge.
    is_reviewed: bool = True
    # One conversation goes through the checklists of all the reviewers.
    one_review: bool = False
    # From the phase before: the roles that approved `start`, and the rulings and answers given.
    seen_by: tuple[str, ...] = ()
    known: tuple[Fact, ...] = ()

    @property
    def briefed(self) -> Task:
        """Give the task with the architecture, for those who must follow it."""
        if self.design is None:
            return self.task
        design = Material(
            self.task.say("tiers.approved_design", design=self.design.path), self.design.text
        )
        return replace(self.task, materials=tuple(dict.fromkeys((design, *self.task.materials))))

    def hinted(self, **hints: Any) -> "Job":
        return replace(self, hints=replace(self.hints, **hints))

    def key(self, *parts: object) -> str:
        """Name one of this job's steps in the journal."""
        return "/".join(map(str, (self.scope, *parts)))


@dataclass(frozen=True, kw_only=True)
class Outcome:
    tree: str
    reason: Reason
    # `core.verdict.decide`'s word on `tree`, if it was judged.
    verdict: Verdict | None = None
    reviews: tuple[Reviewed, ...] = ()
    # The solver's own words, or which limit was reached.
    detail: str = ""
    rounds: int = 0
    escalated: bool = False
    answer: str | None = None
    notes: tuple[str, ...] = ()
    # What the solver said of `tree`.
    summary: str = ""
    tree_with_tests: str = ""
    # The round whose questions pause the run.
    asked: Decided | None = None
    # For the next phase: see `Job.seen_by` and `Job.known`.
    seen_by: tuple[str, ...] = ()
    settled: tuple[Fact, ...] = ()

    @property
    def approved(self) -> bool:
        return self.verdict is not None and self.verdict.approved

    def as_part_of(self, tree: str) -> "Outcome":
        """This failure of a part, as the end of a run whose work so far is `tree`."""
        assert not self.approved
        return replace(self, tree=tree)
