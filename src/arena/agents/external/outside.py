"""Builds the external solver and reviewer that the settings name, if any."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import PurePath
from typing import Generic, TypeVar

from arena.agents.external.command import CommandReviewer, CommandSolver
from arena.agents.external.presets import PRESETS, PresetProgram
from arena.agents.external.turns import AgentReviewer, AgentSolver, Program
from arena.core.errors import UsageError, missing_extra
from arena.core.protocols import Reviewer, Solver
from arena.core.text import one_line
from arena.settings import Settings

A = TypeVar("A", covariant=True)
ACP = "acp:"


@dataclass(frozen=True)
class ExternalAgent(Generic[A]):
    name: str
    agent: A
    # The shell command that starts it, if it is a program.
    command: str = ""


def solver(settings: Settings) -> ExternalAgent[Solver] | None:
    if command := settings.solver_cmd:
        return ExternalAgent("command", CommandSolver(command), command)
    return _from_spec(AgentSolver, settings.agent, settings, reviews=False)


def reviewer(settings: Settings) -> ExternalAgent[Reviewer] | None:
    if command := settings.reviewer_cmd:
        return ExternalAgent("command", CommandReviewer(command), command)
    return _from_spec(AgentReviewer, settings.reviewer_agent, settings, reviews=True)


def _from_spec(
    wrap: Callable[[Program], A], spec: str | None, settings: Settings, reviews: bool
) -> ExternalAgent[A] | None:
    if spec is None:
        return None
    program, command = _program(spec, settings, reviews)
    return ExternalAgent(program.name, wrap(program), command)


def _program(spec: str, settings: Settings, reviews: bool) -> tuple[Program, str]:
    flag = "--reviewer-agent" if reviews else "--agent"
    spec = spec.strip()
    command = spec.removeprefix(ACP).strip()
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"{flag} cannot be read: {error}", "Quote it as for a shell") from None
    if words and spec.startswith(ACP):
        return _over_acp(ACP + PurePath(words[0]).name, command, reviews), command
    if words and words[0] in PRESETS:
        return PresetProgram(words[0], tuple(words[1:]), reviews, settings.max_cost), command
    other = "--reviewer-cmd" if reviews else "--solver-cmd"
    raise UsageError(
        f"{flag} cannot be {one_line(spec, 80)!r}",
        f"Choose {', '.join(PRESETS)} or {ACP}COMMAND; give any other program with {other}",
    )


def _over_acp(name: str, command: str, reviews: bool) -> Program:
    if find_spec("acp") is None:
        raise missing_extra("The Agent Client Protocol", "acp")
    from arena.agents.external.acp_program import AcpProgram

    return AcpProgram(name, command, reviews)
