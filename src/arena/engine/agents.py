"""Who fills each seat: a model, a program, or the user's own Python object."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from arena.agents.external import outside
from arena.agents.external.command import absent_program
from arena.agents.external.outside import ExternalAgent
from arena.core.chat import Model
from arena.core.errors import ReviewerError, SetupError, UsageError
from arena.core.protocols import Check, Reviewer, Solver
from arena.models.registry import open_model
from arena.settings import Home, Settings

LOCAL = "local"


@dataclass(frozen=True)
class Objects:
    solver: Solver | None = None
    reviewer: Reviewer | None = None
    checks: tuple[Check, ...] = ()

    @property
    def seats(self) -> tuple[str, ...]:
        return tuple(name for name, held in vars(self).items() if held not in (None, ()))


class Agents:
    """A seat that an outsider fills has no model."""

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
        self.solver = None if verifying else outside.solver(settings)
        self.reviewer = outside.reviewer(settings)
        if objects.solver is not None:
            self.solver = ExternalAgent(type(objects.solver).__name__, objects.solver)
        if objects.reviewer is not None:
            self.reviewer = ExternalAgent(type(objects.reviewer).__name__, objects.reviewer)
        self.checks = objects.checks
        opened: dict[str, Model] = {}

        def model(spec: str | None, wanted: bool) -> Model | None:
            if spec and wanted and spec not in opened:
                opened[spec] = open_model(spec, settings, home, notify)
            return opened[spec] if spec and wanted else None

        usual, solves = settings.model or LOCAL, not (verifying or self.solver)
        is_named = bool(settings.reviewer_model or settings.reviewers)
        reviews = not self.reviewer and (is_named or not verifying)
        self.solver_model = model(usual, solves)
        self.strong_model = model(settings.strong_model, solves)
        self.reviewer_model = model(settings.reviewer_model or usual, reviews)

    @property
    def thinker(self) -> Model | None:
        """The model that plans and classifies. A run of two outsiders has none."""
        return self.solver_model or self.reviewer_model

    def require_programs(self, folder: Path) -> None:
        """A reviewer that is not installed should not be found out after the solver was paid."""
        seats = ((self.solver, "solver", SetupError), (self.reviewer, "reviewer", ReviewerError))
        for outsider, seat, failure in seats:
            if outsider and (program := absent_program(outsider.command, folder)):
                raise failure(
                    f"The {seat}'s program `{program}` was not found",
                    "Install it and put it on PATH, or correct the command",
                )


def context_of(external: ExternalAgent[object] | None, step: str) -> str:
    """Name what remembers a turn. A Python object may; a conversation or process ends with it."""
    return f"object {id(external.agent):x}" if external and not external.command else f"step {step}"
