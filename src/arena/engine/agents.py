"""Fills each seat with a model, a program, or the user's own Python object."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar, cast

from arena.agents.asking import is_small
from arena.agents.external import outside
from arena.agents.external.command import CommandReviewer, CommandTester, absent_program
from arena.agents.external.outside import ExternalAgent
from arena.agents.external.turns import AgentRespondent
from arena.agents.judging.reviewer import CapableReviewer
from arena.core.chat import Model
from arena.core.errors import ReviewerError, SetupError, UsageError
from arena.core.protocols import Check, Reviewer, Solver
from arena.journal.views.run_state import RunState
from arena.models.registry import open_model
from arena.settings import Home, Settings

LOCAL = "local"
A = TypeVar("A")
H = TypeVar("H", covariant=True)


@dataclass(frozen=True)
class Objects:
    solver: Solver | None = None
    reviewer: Reviewer | None = None
    checks: tuple[Check, ...] = ()

    @property
    def seats(self) -> tuple[str, ...]:
        return tuple(name for name, held in vars(self).items() if held not in (None, ()))

    def require_all_of(self, state: RunState) -> None:
        if lacking := ", ".join(sorted(set(state.started.objects) - set(self.seats))):
            raise UsageError(
                f"Run {state.run} was started with Python objects as its {lacking}",
                "The journal cannot keep them; give them to `arena.answer`, or run the task again",
            )


@dataclass(frozen=True)
class Seat(Generic[H]):
    """Whoever fills the tester's or the referee's seat."""

    name: str
    holder: H
    # The shell command that starts it, if it is a program.
    command: str = ""


class Agents:
    """Fills each seat. One that an external agent fills has no model."""

    def __init__(
        self,
        settings: Settings,
        home: Home,
        objects: Objects,
        notify: Callable[[str], None],
        *,
        verifying: bool = False,
    ) -> None:
        if objects.solver is not None and id(objects.solver) == id(objects.reviewer):
            raise UsageError("One object cannot review its own work", "Give a separate reviewer")
        self._settings = settings
        self.checks = objects.checks
        self.solver = None if verifying else _own(objects.solver) or outside.solver(settings)
        self._reviewing_agent = (
            None if objects.reviewer is not None else _reviewing(settings, verifying)
        )
        self.reviewer = _own(objects.reviewer) or self._external_reviewer()
        usual, solves = settings.model or LOCAL, not (verifying or self.solver)
        # `base_url` belongs to the first model that is named, of those that will be used.
        in_use = replace(settings, strong_model=settings.strong_model if solves else None)
        if not solves and (settings.reviewer_model or self.reviewer):
            in_use = replace(in_use, model=None)
        self._open = partial(open_model, settings=in_use, home=home, notify=notify)
        is_named = bool(settings.reviewer_model or settings.reviewers)
        reviews = not self.reviewer and (is_named or not verifying)
        self.solver_model = self._model(solves and usual, "solver")
        self.strong_model = self._model(solves and settings.strong_model, "strong")
        self.reviewer_model = self._model(
            reviews and (settings.reviewer_model or usual), "reviewer"
        )
        self.referee = self._judge("referee", settings.referee_model, None)
        self.is_tester_named = any(
            (settings.tester_cmd, settings.tester_agent, settings.tester_model)
        )
        self.tester = self._tester() if settings.tester else None

    @property
    def thinker(self) -> Model | None:
        """Give the model that plans and classifies. A run of external agents has none."""
        return self.solver_model or self.reviewer_model

    @property
    def adviser(self) -> Seat[Model | AgentRespondent] | None:
        """Give a capable model or agent of the run's, for questions that judge no candidate."""
        if self.referee:
            return self.referee
        if self.solver and (agent := self._settings.agent):
            named = outside.respondent(agent, self._settings, "reviewer")
            return Seat(named.name, named.agent, named.command)
        models = (m for m in (self.strong_model, self.solver_model) if m and not is_small(m))
        return next((Seat(model.spec, model) for model in models), None)

    def tests(self, is_code: bool) -> bool:
        """Say whether a tester works on a task. One that the user named always does."""
        return self.tester is not None and (is_code or self.is_tester_named)

    def require_programs(self, folder: Path) -> None:
        """Find a program that is not installed now, and not after the solver was paid."""
        for name in ("solver", "reviewer", "tester"):
            seat = getattr(self, name)
            if seat and (program := absent_program(seat.command, folder)):
                raise (SetupError if name == "solver" else ReviewerError)(
                    f"The {name}'s program `{program}` was not found",
                    "Install it and put it on PATH, or correct the command",
                )

    def _model(self, spec: str | bool | None, seat: str) -> Model | None:
        return self._open(spec, seat=seat) if isinstance(spec, str) else None

    def _external_reviewer(self) -> ExternalAgent[Reviewer] | None:
        if command := self._settings.reviewer_cmd:
            return ExternalAgent("command", CommandReviewer(command), command)
        if self._reviewing_agent is None:
            return None
        named = outside.respondent(self._reviewing_agent, self._settings, "reviewer")
        return ExternalAgent(named.name, CapableReviewer(named.agent), named.command)

    def _tester(self) -> Seat[Model | AgentRespondent | CommandTester] | None:
        settings = self._settings
        if command := settings.tester_cmd:
            return Seat("command", CommandTester(command), command)
        return self._judge("tester", settings.tester_model, settings.tester_agent)

    def _judge(
        self, seat: str, spec: str | None, agent: str | None
    ) -> Seat[Model | AgentRespondent] | None:
        """Seat whoever is named, or else a fresh context of a reviewer that is capable."""
        if not spec and (agent := agent or self._reviewing_agent):
            named = outside.respondent(agent, self._settings, seat)
            return Seat(named.name, named.agent, named.command)
        reviewing = self.reviewer_model
        if not spec and (reviewing is None or is_small(reviewing)):
            return None
        model = self._open(spec or cast(Model, reviewing).spec, seat=seat)
        if is_small(model):
            cause = f"{model.spec} is too small a model to be the {seat}"
            raise UsageError(cause, f"Name a larger one with --{seat}-model")
        return Seat(model.spec, model)


def _own(given: A | None) -> ExternalAgent[A] | None:
    return None if given is None else ExternalAgent(type(given).__name__, given)


def _reviewing(settings: Settings, verifying: bool) -> str | None:
    """Name the agent that reviews: unless a model is named, a fresh context of the solver's."""
    is_named = settings.reviewer_cmd or settings.reviewer_model or settings.model
    return settings.reviewer_agent or (None if is_named or verifying else settings.agent)


def context_of(external: ExternalAgent[object] | None, step: str) -> str:
    """Name a turn's context. A Python object keeps one; a conversation or process starts anew."""
    return f"object {id(external.agent):x}" if external and not external.command else f"step {step}"
