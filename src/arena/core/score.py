"""Which findings count, what they weigh, and which of two candidates is better."""

from collections.abc import Iterable
from typing import NamedTuple

from arena.core.evidence import Examination, Proof
from arena.core.finding import Finding

WEIGHTS = {"P0": 100, "P1": 50, "P2": 20, "P3": 10, "P4": 5}
THRESHOLD = 20


def scores(finding: Finding, proof: Proof, strict: bool) -> bool:
    """The stronger the proof, the less an opinion can do: taste cannot spoil a proven patch."""
    if finding.standing != "opinion":
        return finding.standing == "confirmed"
    if strict or proof == "none":
        return True
    return proof == "held" and finding.severity in ("P0", "P1")


def distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Duplicates count once, at their gravest. A confirmed trifle hides no graver opinion."""
    order = ("confirmed", "opinion", "refuted", "dropped")
    kept: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda f: (order.index(f.standing), f.severity)):
        first = kept.setdefault(finding.id or finding, finding)
        if finding.standing == "opinion" and finding.severity < first.severity:
            kept.setdefault((finding.id, "graver"), finding)
    return tuple(kept.values())


def total(findings: Iterable[Finding]) -> int:
    return sum(WEIGHTS[finding.severity] for finding in findings)


class Rank(NamedTuple):
    """Lower is better, field by field."""

    tampered: bool
    broken: int
    failing: int
    confirmed: int
    opinion: int


def rank(
    examination: Examination, scoring: Iterable[Finding], required: Iterable[str] = ()
) -> Rank:
    findings = tuple(scoring)
    tests = examination.tests
    # A failed check with no report counts as one failing test, and so does one that a worse
    # candidate never reached. A holdout weighs through its finding.
    visible = [run for run in examination.checks if not run.holdout]
    failing = sum(len(run.failing) or not run.passed for run in visible)
    failing += len(set(required) - {run.command for run in visible})
    return Rank(
        examination.tampered,
        len(tests.broken) + len(tests.missing),
        failing,
        total(f for f in findings if f.standing == "confirmed"),
        total(f for f in findings if f.standing == "opinion"),
    )
