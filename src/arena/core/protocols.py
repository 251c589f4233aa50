"""The seats that a user's own code can fill: a solver, a reviewer and a check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from arena.core.budget import Usage
from arena.core.evidence import Artifact, CheckRun, Execution, Outcome, Proof, Tests
from arena.core.finding import Finding
from arena.core.result import Requirement
from arena.core.task import Task


class Desk(Protocol):
    """A private checkout of one tree."""

    @property
    def path(self) -> Path:
        """The checkout's top folder."""

    def run(self, command: str, *, timeout: float | None = None) -> Execution:
        """Run a shell command in the sandbox, on a throwaway copy of the files as they are now.

        `timeout`, in seconds, can only shorten the limit that checks have.
        """

    def note(self, text: str) -> None:
        """Add a line to the run's progress log."""

    def spend(self, usage: Usage) -> None:
        """Count what was spent outside Arena against the run's budget."""


@dataclass(frozen=True, kw_only=True)
class Brief:
    """All that a solver is told. `text` is the whole of it as Markdown, but for `role`."""

    task: Task
    text: str
    round: int = 1
    role: str = ""
    # The latest runs of the visible checks, on the files that the solver starts from.
    checks: tuple[CheckRun, ...] = ()
    findings: tuple[Finding, ...] = ()
    # The files that the work belongs in, where a plan names them.
    files: tuple[str, ...] = ()
    # How many times the solver has been asked to start afresh; above 0, sample differently.
    fresh: int = 0
    # The tools that the role allows; None allows all.
    tools: tuple[str, ...] | None = None


# The characters of a solver's last words that are kept. They may be the answer to a question.
MOST_SAID = 12_000


@dataclass(frozen=True)
class Dispute:
    """A solver's objection to the finding with this id. The referee or the user decides."""

    finding: str
    words: str


@dataclass(frozen=True)
class Attempt:
    """What a solver says of its work. It is shown to the user and proves nothing."""

    summary: str = ""
    gave_up: bool = False
    cut_off: bool = False
    # For the user, worded so that "yes" lets the work through. It pauses the run.
    question: str = ""
    disputes: tuple[Dispute, ...] = ()


class Solver(Protocol):
    def solve(self, brief: Brief, desk: Desk) -> Attempt:
        """Edit the files under `desk.path`."""


@dataclass(frozen=True, kw_only=True)
class Dossier:
    """All that a reviewer is told. Nothing that the solver said is in it."""

    task: Task
    diff: str
    changed: tuple[str, ...] = ()
    round: int = 1
    role: str = ""
    checks: tuple[CheckRun, ...] = ()
    tests: Tests = field(default_factory=Tests)
    proof: Proof = "none"
    notes: tuple[str, ...] = ()
    # A lesson's line starts with its id in brackets; a finding cites it in `basis`.
    checklist: tuple[str, ...] = ()
    # Screenshots of this tree, with absolute paths.
    pictures: tuple[Artifact, ...] = ()
    # What earlier reviews of this job found, with the standings that came of it.
    earlier: tuple[Finding, ...] = ()
    requirements: tuple[Requirement, ...] = ()


class Reviewer(Protocol):
    def review(self, dossier: Dossier, desk: Desk) -> Sequence[Finding]:
        """Say what is wrong. What is written under `desk.path` is discarded."""


@dataclass(frozen=True)
class Observation:
    """What a check written in Python saw."""

    passed: bool
    output: str = ""
    tests: Mapping[str, Outcome] = field(default_factory=dict)


class Check(Protocol):
    @property
    def name(self) -> str: ...

    def observe(self, desk: Desk) -> Observation:
        """Judge the files under `desk.path`. Run the candidate's code only through `desk.run`."""
