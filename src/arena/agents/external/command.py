"""Runs a shell command as solver or reviewer, in the private checkout."""

import json
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol, cast

from arena.agents.findings import dossier_json, parse_findings
from arena.core.errors import ReviewerError, SetupError
from arena.core.evidence import Execution
from arena.core.finding import Finding
from arena.core.protocols import Attempt, Brief, Desk, Dossier
from arena.core.text import excerpt, one_line
from arena.formats.encoding import decode
from arena.workspace.checkout import Checkout

TRIES = 3
MAX_OUTPUT_BYTES = 4_000_000
GIVE_UP = "GIVE UP:"
_NOT_STARTED = (126, 127)


class AgentDesk(Desk, Protocol):
    """Extends the desk with what an agent needs when it is a process of its own."""

    @property
    def checkout(self) -> Checkout: ...

    @property
    def seconds_left(self) -> float: ...

    def new_log(self) -> Path: ...


def run_agent(
    command: str,
    desk: Desk,
    round: int,
    stdin: str,
    on_stdout: Callable[[bytes], None],
    env: Mapping[str, str] | None = None,
) -> Execution:
    place = cast(AgentDesk, desk)
    return place.checkout.run(
        command,
        # The run's own clock cancels it first, which ends the run as over budget.
        timeout=place.seconds_left + 5,
        env={**(env or {}), "ARENA_ROUND": str(round)},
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
    # Models like to set the words in bold, or as code.
    if marked := re.match(rf"[*_`]*{GIVE_UP}[*_`]*", last):
        return Attempt(excerpt(last[marked.end() :].strip(" *"), 2000), gave_up=True)
    return Attempt(excerpt(said.strip(), 2000))


def require_started(done: Execution, what: str, reviews: bool) -> None:
    if done.exit_code in _NOT_STARTED:
        raise (ReviewerError if reviews else SetupError)(
            f"{what} did not start: {last_words(done)}",
            "Install it, or correct the command. It sees only the files that git would",
        )


def with_pictures_at_hand(dossier: Dossier, desk: AgentDesk) -> Dossier:
    """Copy screenshots into the agent's checkout, since the run's folder is hidden from it."""
    if not dossier.pictures:
        return dossier
    folder = Path(tempfile.mkdtemp(prefix="screenshots-", dir=desk.path))
    pictures = []
    for number, picture in enumerate(dossier.pictures, 1):
        name = f"{number}-{Path(picture.path).name}"
        shutil.copyfile(picture.path, folder / name)
        pictures.append(replace(picture, path=str(desk.checkout.inside / folder.name / name)))
    return replace(dossier, pictures=tuple(pictures))


class CommandSolver:
    def __init__(self, command: str) -> None:
        self._command = command

    def solve(self, brief: Brief, desk: Desk) -> Attempt:
        checkout = cast(AgentDesk, desk).checkout
        done, said = _converse(self._command, desk, brief.round, instructions(brief))
        # One that did its work and then missed a formatter has still proposed something.
        if not done.ok and checkout.capture() == checkout.tree:
            require_started(done, "The solver's command", reviews=False)
        attempt = attempt_from(said)
        if done.ok or attempt.gave_up:
            return attempt
        return Attempt(f"Exit status {done.exit_code}: {last_words(done)}")


class CommandReviewer:
    def __init__(self, command: str) -> None:
        self._command = command

    def review(self, dossier: Dossier, desk: Desk) -> Sequence[Finding]:
        question = json.dumps(dossier_json(with_pictures_at_hand(dossier, cast(AgentDesk, desk))))
        fault = ""
        for _ in range(TRIES):
            done, said = _converse(self._command, desk, dossier.round, question)
            if not done.ok:
                fault = f"it exited with status {done.exit_code} ({last_words(done)})"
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
    """Name the program that a command starts with, if this machine plainly lacks it."""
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


def last_words(done: Execution) -> str:
    return one_line(done.output.strip().rpartition("\n")[2]) or "no output"
