"""Holds what a process needs to work on one run: its record, limits, agents and files."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from arena.agents.external.turns import AgentRespondent
from arena.agents.judging.inquiry import ModelRespondent, Respondent
from arena.core.chat import Model
from arena.core.errors import SetupError
from arena.core.events import Hired, Snapshot, Stopped
from arena.core.facts import UserAnswered
from arena.core.record import Event, records
from arena.core.task import Task, Tier
from arena.engine.agents import Agents
from arena.engine.guidance import Guidance
from arena.engine.limits import Limits
from arena.engine.recording import Recorded
from arena.engine.storage.earlier_tests import EarlierTests
from arena.journal.log import Log
from arena.journal.views.run_state import RunState
from arena.models.registry import prepare
from arena.settings import Home, Settings
from arena.system.waiting import holding, wait_for
from arena.workspace.project import Project
from arena.workspace.snapshot import snapshot
from arena.workspace.store import Store
from arena.workspace.workspace import Workspace

# The step in which the run's model picks an imported role.
HIRING = "hire"


@dataclass(frozen=True)
class Watch:
    """How the caller follows a run and holds it back."""

    on_event: Callable[[Event, RunState], None] = lambda _event, _state: None
    # Lines that belong to no step, such as a download's progress.
    notify: Callable[[str], None] = lambda _: None
    cancel: threading.Event = field(default_factory=threading.Event)
    # Called before each paid step; raises `OverBudget` for a budget that runs share.
    afford: Callable[[], None] = lambda: None


@dataclass
class Run:
    log: Log
    state: RunState
    project: Project
    settings: Settings
    home: Home
    agents: Agents
    limits: Limits
    notify: Callable[[str], None]
    # Past tasks of this project, each with the tier that it turned out to need.
    precedents: Callable[[], list[tuple[str, Tier]]]
    # The lesson files that this journal recorded.
    taught: dict[str, bytes]
    earlier_tests: EarlierTests
    # The user's answers that the rounds have reached so far.
    answers: list[UserAnswered] = field(default_factory=list)
    _ready: set[str] = field(default_factory=set)
    _preparing: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.folder = self.project.run_folder(self.log.run)

    @property
    def task(self) -> Task:
        return self.state.task

    @property
    def waivers(self) -> frozenset[str]:
        """Give the ids from `--waive`, spelt as findings spell them."""
        return frozenset(name.strip().capitalize() for name in self.settings.waive)

    @cached_property
    def store(self) -> Store:
        return Store(self.project)

    @property
    def base(self) -> str:
        """A task that was expected to need no files takes its snapshot when it first does."""
        if not self.state.base:
            self.log.append(Snapshot(snapshot(self.store)), "snapshot")
        return self.state.base

    @cached_property
    def workspace(self) -> Workspace:
        cancel = self.limits.cancel
        return Workspace(self.store, self.base, self.settings, self.home, cancel, self.notify)

    @property
    def isolation(self) -> str:
        """A resumed run may have judged all its work before this process needed a sandbox."""
        is_used = "workspace" in vars(self) or any(turn.examination for turn in self.state.rounds)
        with contextlib.suppress(SetupError):
            return self.workspace.isolation if is_used else "none"
        return "none"

    @cached_property
    def guidance(self) -> Guidance:
        if not self.state.base:
            return Guidance.on_disk(self.project, self.home)
        taught = self.taught if self.state.started.verifies else {}
        return Guidance.in_tree(self.store, self.base, self.home, taught)

    @property
    def hired(self) -> Hired:
        return self.log.recall(HIRING, Hired) or Hired()

    def recorded(
        self, model: Model, step: str, role: str, cancel: threading.Event | None = None
    ) -> Model:
        """Wrap a model so that each call is budgeted, recorded and never paid for twice."""
        cancel = cancel or self.limits.cancel
        ready = partial(self._make_ready, model, cancel)
        return Recorded(model, self.log, self.limits, cancel, ready, step, role)

    def respondent(
        self, holder: Model | AgentRespondent, step: str, role: str, cancel: threading.Event
    ) -> Respondent:
        if isinstance(holder, AgentRespondent):
            return holder
        return ModelRespondent(self.recorded(holder, step, role, cancel))

    def retried(self, step: str) -> str:
        """Rename a step after each stop for an unusable reply, so that none is replayed."""
        stops = records(self.log.events, Stopped)
        return step + "/again" * sum(stop.result.reason == "reviewer" for stop in stops)

    def clarified(self, task: Task) -> Task:
        """Add the user's answers to a task."""
        said = (task.say("question.answered", question=a.text, words=a.words) for a in self.answers)
        return replace(task, text="\n\n".join((task.text, *said)))

    def _make_ready(self, model: Model, cancel: threading.Event) -> None:
        with holding(self._preparing, cancel.is_set):
            if model.spec not in self._ready:
                with self.limits.paused():
                    wait_for(lambda: prepare(model), cancelled=cancel.is_set)
                self._ready.add(model.spec)
