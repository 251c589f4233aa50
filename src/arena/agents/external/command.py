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
from typing import Protocol, TypeVar, cast

from arena.agents.asking import MOST_SLIPS, paragraphs
from arena.agents.judging.findings import dossier_json, parse_findings
from arena.agents.judging.tester import parse_requirements
from arena.core.errors import ReviewerError, SetupError
from arena.core.evidence import Artifact, Execution
from arena.core.facts import WrittenTest
from arena.core.finding import Finding
from arena.core.protocols import MOST_SAID, Attempt, Brief, Desk, Dispute, Dossier
from arena.core.task import Task
from arena.core.text import excerpt, one_line
from arena.formats.encoding import decode
from arena.system import secrets
from arena.workspace.checkout import Checkout

T = TypeVar("T")

MAX_OUTPUT_BYTES = 4_000_000
_GIVING_UP = "If it cannot be done honestly, end with a line that starts `GIVE UP:` and say why."
_ASKING = (
    "If only the user can decide something, end with a line that starts `ASK:`, worded so that "
    "yes accepts your work."
)
_DISPUTING = (
    "If a finding is wrong, leave the code as it is and end with a line `DISPUTE ID: why`, with "
    "the finding's id. A referee decides."
)
# Models like to set the words in bold, or as code.
_MARK = re.compile(r"\s*[*_`]*(?P<mark>GIVE UP|ASK|DISPUTE \[?(?P<id>\w+)\]?):[*_`]*(?P<words>.*)")
_MAY_LACK = "If it works outside Arena, see `agent_env`, `agent_read` and `agent_write`"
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
        stdin=secrets.known().distinctive.named(stdin).encode(errors="replace"),
        log=place.new_log(),
        on_stdout=on_stdout,
    )


def instructions(brief: Brief) -> str:
    ways_out = " ".join((_GIVING_UP, _ASKING, *([_DISPUTING] if brief.findings else [])))
    return paragraphs(brief.role, brief.text, ways_out) + "\n"


def attempt_from(said: str) -> Attempt:
    """Read the marked lines with which a solver's last words end."""
    lines = secrets.masked_output(said).strip().split("\n")
    marks: list[re.Match[str]] = []
    while lines and (not lines[-1].strip() or _MARK.match(lines[-1])):
        marks[:0] = filter(None, [_MARK.match(lines.pop())])
    texts = [(mark, excerpt(mark["words"].strip(" *\r"), 2000)) for mark in marks]
    reasons = [words for mark, words in texts if mark["mark"] == "GIVE UP"]
    return Attempt(
        reasons[-1] if reasons else excerpt("\n".join(lines).strip(), MOST_SAID),
        gave_up=bool(reasons),
        question="\n".join(words for mark, words in texts if mark["mark"] == "ASK").strip(),
        disputes=tuple(Dispute(mark["id"], words) for mark, words in texts if mark["id"]),
    )


def _changed_nothing(brief: Brief, desk: Desk) -> bool:
    checkout = cast(AgentDesk, desk).checkout
    return checkout.capture(brief.task.text) == checkout.tree


def with_obstacles(attempt: Attempt, brief: Brief, desk: Desk, *obstacles: str) -> Attempt:
    """Add what stood in a solver's way to its own words, if it got nowhere."""
    if not any(obstacles) or not (attempt.gave_up or _changed_nothing(brief, desk)):
        return attempt
    # The result's message has room for a few hundred characters.
    words = excerpt(attempt.summary, 250)
    return replace(attempt, summary=f"{words} ({'. '.join(filter(None, obstacles))})".strip())


def require_started(done: Execution, what: str, reviews: bool) -> None:
    if done.exit_code in _NOT_STARTED:
        raise (ReviewerError if reviews else SetupError)(
            f"{what} did not start: {last_words(done)}",
            "Install it, or correct the command. It sees only the files that git would",
        )


def remedy(command: str, desk: Desk, output: str) -> str:
    """Name the settings that would allow what an agent was denied, if its output shows that."""
    settings = cast(AgentDesk, desk).checkout.remedies(command, output)
    if not settings:
        return ""
    text = f"Agents are confined; if this one needs it, add {', '.join(settings)} to your settings"
    desk.note(text)
    return text


def at_hand(pictures: Sequence[Artifact], desk: AgentDesk) -> tuple[Artifact, ...]:
    """Copy screenshots into the checkout, since the run's folder is hidden from an agent."""
    if not pictures:
        return ()
    folder = Path(tempfile.mkdtemp(prefix="screenshots-", dir=desk.path))
    copies = []
    for number, picture in enumerate(pictures, 1):
        name = f"{number}-{Path(picture.path).name}"
        shutil.copyfile(picture.path, folder / name)
        copies.append(replace(picture, path=str(desk.checkout.inside / folder.name / name)))
    return tuple(copies)


class CommandSolver:
    def __init__(self, command: str) -> None:
        self._command = command

    def solve(self, brief: Brief, desk: Desk) -> Attempt:
        done, said = _converse(self._command, desk, brief.round, instructions(brief))
        advice = remedy(self._command, desk, done.output)
        # One that did its work and then missed a formatter has still proposed something.
        if not done.ok and not advice and _changed_nothing(brief, desk):
            require_started(done, "The solver's command", reviews=False)
        attempt = attempt_from(said)
        if not (done.ok or attempt.gave_up or attempt.question or attempt.disputes):
            attempt = Attempt(f"Exit status {done.exit_code}: {last_words(done)}")
            advice = advice or _MAY_LACK
        return with_obstacles(attempt, brief, desk, advice)


class CommandReviewer:
    def __init__(self, command: str) -> None:
        self._command = command

    def review(self, dossier: Dossier, desk: Desk) -> Sequence[Finding]:
        dossier = replace(dossier, pictures=at_hand(dossier.pictures, cast(AgentDesk, desk)))
        asked = dossier_json(dossier)
        return _answer(self._command, desk, dossier.round, asked, parse_findings, "reviewer")


class CommandTester:
    def __init__(self, command: str) -> None:
        self._command = command

    def write_tests(self, task: Task, checks: Sequence[str], desk: Desk) -> tuple[WrittenTest, ...]:
        asked = {"task": task.words, "checks": list(checks)}
        return _answer(self._command, desk, 0, asked, parse_requirements, "tester")


def _answer(
    command: str, desk: Desk, round: int, asked: object, parse: Callable[[str], T], seat: str
) -> T:
    fault = advice = ""
    for _ in range(MOST_SLIPS):
        done, said = _converse(command, desk, round, json.dumps(asked))
        advice = remedy(command, desk, done.output)
        if not done.ok:
            fault = f"it exited with status {done.exit_code} ({last_words(done)})"
            continue
        try:
            return parse(said)
        except ValueError as error:
            fault = str(error)
    what, key = ("review", "findings") if seat == "reviewer" else ("answer", "requirements")
    raise ReviewerError(
        f"The {seat}'s command gave no usable {what} in {MOST_SLIPS} tries: {fault}",
        advice or f'It must print {{"{key}": [...]}} and exit 0; mend it and resume',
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
