"""Something wrong with a candidate, raised by the program or by a reviewer."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["P0", "P1", "P2", "P3", "P4"]
Standing = Literal["dropped", "refuted", "confirmed", "opinion"]

# The kinds that only the program raises.
CHECK = "check"
TAMPERING = "tampering"
NO_CHANGE = "no_change"
CHANGED_TEST = "changed_test"
REQUIREMENT = "requirement"
QUESTION = "question"
SUSPICION = "suspicion"
# A command that a new README gives, and that failed.
INSTRUCTION = "instruction"
RESERVED = (
    CHECK,
    TAMPERING,
    NO_CHANGE,
    CHANGED_TEST,
    REQUIREMENT,
    QUESTION,
    SUSPICION,
    INSTRUCTION,
)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A reviewer fills in what it knows. Arena sets `id`, `standing` and `ruling`."""

    id: str = ""
    severity: Severity
    kind: str = "review"
    title: str
    file: str | None = None
    line: int | None = None
    quote: str | None = None
    expected: str | None = None
    probe: str | None = None
    basis: str | None = None
    standing: Standing = "opinion"
    # The referee's reason, if it ruled on this finding.
    ruling: str | None = None


def upheld(findings: Iterable[Finding]) -> list[Finding]:
    """Those that were neither dropped nor refuted."""
    return [finding for finding in findings if finding.standing in ("confirmed", "opinion")]


def finding_id(*identity: str | None) -> str:
    """An id that depends on what is wrong, so that it holds across rounds and runs."""
    words = "\0".join(" ".join((part or "").split()) for part in identity)
    return "F" + hashlib.sha256(words.encode(errors="replace")).hexdigest()[:6]


def raised(
    kind: str,
    title: str,
    *,
    identity: str,
    file: str | None = None,
    line: int | None = None,
    quote: str | None = None,
    expected: str | None = None,
) -> Finding:
    """A P0 that the program established itself. `identity` names the fault in any language."""
    return Finding(
        id=finding_id(kind, file, identity),
        severity="P0",
        kind=kind,
        title=title,
        file=file,
        line=line,
        quote=quote,
        expected=expected,
        standing="confirmed",
    )
