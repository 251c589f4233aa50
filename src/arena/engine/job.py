"""A medium run, an attempt, a subtask and a phase are all a Job, and end in an Outcome."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from arena.core.events import MAIN, Reviewed
from arena.core.result import Reason
from arena.core.task import Task
from arena.core.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class Job:
    scope: str = MAIN
    task: Task
    kind: str
    cancel: threading.Event
    # What candidates are compared with, and the work that the first round goes on from.
    base: str
    start: str
    # The first round judges `start` as it is, and calls no solver.
    judge_first: bool = False
    # Its verdict can be the run's, so holdouts, lessons and the user's Python checks apply.
    is_root: bool = True

    checks: tuple[str, ...] = ()
    # The project's own, which apply where the change touches code.
    found: tuple[str, ...] = ()
    # A planner's. They must pass, and prove nothing.
    extra: tuple[str, ...] = ()
    # An earlier phase's tree, whose tests must all go on passing.
    floor: str | None = None
    # Files with conflict markers. Their absence is then the only check.
    conflicts: tuple[str, ...] = ()
    # The scopes of the attempts that race with this one.
    rivals: tuple[str, ...] = ()

    phase: str | None = None
    role: str | None = None
    files: tuple[str, ...] = ()
    # Told to the solver alone.
    background: str = ""
    clean_rounds: int = 1
    strict: bool = False
    # Above 0, the solver samples differently from the start.
    fresh: int = 0
    # Tries for a plan, and says whether the next tier takes over.
    replan: Callable[[], bool] | None = None
    soft: bool = False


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

    @property
    def approved(self) -> bool:
        return self.verdict is not None and self.verdict.approved

    def as_part_of(self, tree: str) -> "Outcome":
        """This failure of a part, as the end of a run whose work so far is `tree`."""
        assert not self.approved
        return replace(self, tree=tree)
