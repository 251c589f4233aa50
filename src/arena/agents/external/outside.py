"""Builds the external solver and reviewer that the settings name, if any."""

import shlex
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import PurePath
from typing import Generic, TypeVar

from arena.agents.external.command import CommandSolver
from arena.agents.external.presets import PRESETS, PresetProgram
from arena.agents.external.turns import AgentRespondent, AgentSolver, Program
from arena.core.errors import UsageError, missing_extra
from arena.core.protocols import Solver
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
    if settings.agent is None:
        return None
    program, command = _program(settings.agent, settings, "--agent", reviews=False)
    return ExternalAgent(program.name, AgentSolver(program), command)


def respondent(spec: str, settings: Settings, seat: str) -> ExternalAgent[AgentRespondent]:
    """Seat a named agent as reviewer, referee or tester. Only a tester writes files."""
    program, command = _program(spec, settings, f"--{seat}-agent", reviews=seat != "tester")
    return ExternalAgent(program.name, AgentRespondent(program), command)


def investigator(spec: str, settings: Settings) -> Program:
    """Build the agent that searches a repository's history. It changes nothing."""
    return _program(spec, settings, "--agent", reviews=True)[0]


def check_names(settings: Settings) -> None:
    """Refuse an agent that Arena does not know, before a run is started with it."""
    solver(settings)
    for seat, spec in (("reviewer", settings.reviewer_agent), ("tester", settings.tester_agent)):
        if spec:
            respondent(spec, settings, seat)


def _program(spec: str, settings: Settings, flag: str, reviews: bool) -> tuple[Program, str]:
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
    other = "--solver-cmd" if flag == "--agent" else flag.replace("agent", "cmd")
    # An investigator has no such flag.
    other = "" if flag == "--agent" and reviews else f"; give any other program with {other}"
    raise UsageError(
        f"{flag} cannot be {one_line(spec, 80)!r}",
        f"Choose {', '.join(PRESETS)} or {ACP}COMMAND{other}",
    )


def _over_acp(name: str, command: str, reviews: bool) -> Program:
    if find_spec("acp") is None:
        raise missing_extra("The Agent Client Protocol", "acp")
    from arena.agents.external.acp_program import AcpProgram

    return AcpProgram(name, command, reviews)
