"""The solver and reviewer that the settings bring in from outside, if they do."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from arena.agents.command import CommandReviewer, CommandSolver
from arena.core.protocols import Reviewer, Solver
from arena.settings import Settings

A = TypeVar("A", covariant=True)


@dataclass(frozen=True)
class Outsider(Generic[A]):
    name: str
    agent: A
    # The shell command that starts it, if it is a program.
    command: str = ""


def solver(settings: Settings) -> Outsider[Solver] | None:
    if command := settings.solver_cmd:
        return Outsider("command", CommandSolver(command), command)
    return None


def reviewer(settings: Settings) -> Outsider[Reviewer] | None:
    if command := settings.reviewer_cmd:
        return Outsider("command", CommandReviewer(command), command)
    return None
