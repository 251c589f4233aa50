"""How a run ended."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from arena.core.budget import Usage
from arena.core.codec import dump
from arena.core.evidence import Proof, ProofBy, Tests
from arena.core.finding import Finding
from arena.core.task import Tier

Network = Literal["closed", "loopback", "open"]
Status = Literal["approved", "answered", "rejected", "error"]
Reason = Literal[
    "converged",
    "checks_failed",
    "tampering",
    "no_change",
    "findings",
    "needs_user",
    "stuck",
    "gave_up",
    "budget",
    "user",
    "reviewer",
    "provider",
    "environment",
]
RequirementState = Literal["proven", "kept", "failed", "untested"]

_EXIT_STATUS = {"approved": 0, "answered": 0, "rejected": 1, "error": 3}


@dataclass(frozen=True)
class Question:
    """Something that only the user can decide. `yes` lets the work through."""

    id: str
    text: str


@dataclass(frozen=True)
class Requirement:
    """One thing that the task asks, and what the tester's test of it showed."""

    text: str
    quote: str | None
    state: RequirementState


@dataclass(frozen=True, kw_only=True)
class Result:
    run: str
    status: Status
    reason: Reason
    proof: Proof = "none"
    proof_by: ProofBy | None = None
    requirements: tuple[Requirement, ...] = ()
    questions: tuple[Question, ...] = ()
    # The reason in a sentence, with the remedy where there is one.
    message: str = ""
    tier: Tier = "medium"
    rounds: int = 0
    score: int = 0
    isolation: str = "none"
    # How much of the network the checks could reach. None if no check is behind the result.
    network: Network | None = None
    tests: Tests = field(default_factory=Tests)
    changed_tests: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    # The solver's last words, with its assumptions. They prove nothing.
    summary: str = ""
    notes: tuple[str, ...] = ()
    usage: Usage = field(default_factory=Usage)
    answer: str | None = None
    patch: str | None = None
    whiteboard: str | None = None
    receipt: str | None = None
    # The user's own word on the work, and their reason if they rejected it. The verdict stays.
    accepted: bool | None = None
    rejection: str | None = None

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUS[self.status]

    def to_json(self) -> dict[str, Any]:
        """The value that `--json` prints."""
        data: dict[str, Any] = dump(self)
        return data


@dataclass(frozen=True, kw_only=True)
class Listing:
    """A run in a list: the public part of its summary, whose other fields are free to change."""

    run: str
    started: float
    command: str
    task: str
    status: str
    reason: str
    proof: str
    tier: str
    rounds: int
    usage: Usage
    applied: bool
    accepted: bool | None

    @classmethod
    def of(cls, summary: object) -> Self:
        return cls(**{one.name: getattr(summary, one.name) for one in fields(cls)})
