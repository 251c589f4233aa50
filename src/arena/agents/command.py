"""Any program as solver or reviewer: a shell command, run in the private checkout."""

import json
import re
import shlex
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, cast

from arena.agents.findings import dossier_json, parse_findings
from arena.core.errors import ReviewerError, SetupError
from arena.core.evidence import Execution
from arena.core.finding import Finding
from arena.core.protocols import Attempt, Brief, Desk, Dossier
from arena.core.text import decode, excerpt, one_line
from arena.workspace.checkout import Checkout

TRIES = 3
MAX_OUTPUT_BYTES = 4_000_000
GIVE_UP = "GIVE UP:"
_NOT_STARTED = (126, 127)


class AgentDesk(Desk, Protocol):
    """What the engine's desk offers to an agent that is a process of its own."""

    @property
    def checkout(self) -> Checkout: ...

    @property
    def seconds_left(self) -> float: ...

    def new_log(self) -> Path: ...


def run_agent(
    command: str, desk: Desk, round: int, stdin: str, on_stdout: Callable[[bytes], None]
) -> Execution:
    place = cast(AgentDesk, desk)
    return place.checkout.run(
        command,
        # The run's own clock cancels it first, which ends the run as over budget.
        timeout=place.seconds_left + 5,
        env={"ARENA_ROUND": str(round)},
        as_agent=True,
        stdin=stdin.encode(errors="replace"),
        log=place.new_log(),
        on_stdout=on_stdout,
    )


def instructions(brief: Brief) -> str:
    way_out = f"If it cannot be done honestly, end with a line that starts `{GIVE_UP}` and say why."
    return "\n\n".join(filter(None, (brief.role, brief.text, way_out))) + "\n"


def attempt_from(said: str) -> Attempt:
    last = said.strip().rpartition("\n")[2].strip()
    if last.startswith(GIVE_UP):
        return Attempt(last.removeprefix(GIVE_UP).strip(), gave_up=True)
    return Attempt(excerpt(said.strip(), 2000))


class CommandSolver:
    def __init__(self, command: str) -> None:
        self._command = command

    def solve(self, brief: Brief, desk: Desk) -> Attempt:
        done, said = _converse(self._command, desk, brief.round, instructions(brief))
        if done.exit_code in _NOT_STARTED:
            raise SetupError(
                f"The solver's command did not start: {_last_words(done)}",
                "Install it, or correct --solver-cmd. It sees only the files that git would",
            )
        attempt = attempt_from(said)
        if done.ok or attempt.gave_up:
            return attempt
        return Attempt(f"Exit status {done.exit_code}: {_last_words(done)}")


class CommandReviewer:
    def __init__(self, command: str) -> None:
        self._command = command

    def review(self, dossier: Dossier, desk: Desk) -> Sequence[Finding]:
        question = json.dumps(dossier_json(dossier))
        fault = ""
        for _ in range(TRIES):
            done, said = _converse(self._command, desk, dossier.round, question)
            if not done.ok:
                fault = f"it exited with status {done.exit_code} ({_last_words(done)})"
                continue
            try:
                return parse_findings(said)
            except ValueError as error:
                fault = str(error)
        raise ReviewerError(
            f"The reviewer's command gave no usable review in {TRIES} tries: {fault}",
            'It must print {"findings": [...]} and exit 0; mend it and resume',
        )


def absent_program(command: str, folder: Path) -> str | None:
    """The program that a command starts with, if this machine plainly lacks it."""
    try:
        first = shlex.split(command)[0]
    except (ValueError, IndexError):
        return None
    if not re.fullmatch(r"[\w./+-]+", first):
        return None
    asked = ["bash", "-c", 'command -v -- "$0"', first]
    try:
        done = subprocess.run(asked, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        return None
    return first if done.returncode else None


def _converse(command: str, desk: Desk, round: int, stdin: str) -> tuple[Execution, str]:
    said = bytearray()

    def keep(chunk: bytes) -> None:
        said.extend(chunk)
        if len(said) > 2 * MAX_OUTPUT_BYTES:
            del said[:-MAX_OUTPUT_BYTES]

    done = run_agent(command, desk, round, stdin, keep)
    return done, decode(bytes(said))


def _last_words(done: Execution) -> str:
    return one_line(done.output.strip().rpartition("\n")[2]) or "no output"
