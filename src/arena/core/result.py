"""How a run ended."""

from dataclasses import dataclass, field
from typing import Any, Literal

from arena.core.budget import Usage
from arena.core.codec import dump
from arena.core.evidence import Proof, Tests
from arena.core.finding import Finding
from arena.core.task import Tier

Status = Literal["approved", "answered", "rejected", "error"]
Reason = Literal[
    "converged",
    "checks_failed",
    "tampering",
    "no_change",
    "findings",
    "stuck",
    "gave_up",
    "budget",
    "reviewer",
    "provider",
    "environment",
]

_EXIT_STATUS = {"approved": 0, "answered": 0, "rejected": 1, "error": 3}


@dataclass(frozen=True, kw_only=True)
class Result:
    run: str
    status: Status
    reason: Reason
    proof: Proof = "none"
    # The reason in a sentence, with the remedy where there is one.
    message: str = ""
    tier: Tier = "medium"
    rounds: int = 0
    score: int = 0
    isolation: str = "none"
    tests: Tests = field(default_factory=Tests)
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    usage: Usage = field(default_factory=Usage)
    answer: str | None = None
    patch: str | None = None
    whiteboard: str | None = None
    receipt: str | None = None

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUS[self.status]

    def to_json(self) -> dict[str, Any]:
        """The value that `--json` prints."""
        data: dict[str, Any] = dump(self)
        return data
