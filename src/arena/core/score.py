"""Decides which findings count, what they weigh, and which of two candidates is better."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from arena.core.evidence import Examination, Proof
from arena.core.finding import Finding

WEIGHTS = {"P0": 100, "P1": 50, "P2": 20, "P3": 10, "P4": 5}
THRESHOLD = 20


def is_grave(finding: Finding) -> bool:
    return finding.severity in ("P0", "P1")


def scores(finding: Finding, proof: Proof, strict: bool, small: bool = False) -> bool:
    """Say whether a finding counts. `small` is for one that only a small model gave."""
    if finding.standing != "opinion":
        return finding.standing == "confirmed"
    if strict or proof == "none":
        return True
    return is_grave(finding) and not (small and proof == "fixed")


def once_each(scoring: Sequence[Finding], reviews: Sequence[Sequence[Finding]]) -> list[Finding]:
    """Count a fault once, at its gravest, though two reviewers put it in different words."""
    source = {finding.id: number for number, given in enumerate(reviews) for finding in given}
    groups: list[list[Finding]] = []
    for finding in sorted(scoring, key=lambda f: (f.severity, f.standing)):
        twins = (
            group
            for group in groups
            if all(source.get(other.id) != source.get(finding.id) for other in group)
            if _is_same_fault(group[0], finding)
        )
        if group := next(twins, None):
            group.append(finding)
        else:
            groups.append([finding])
    return [group[0] for group in groups]


def _is_same_fault(one: Finding, other: Finding) -> bool:
    if one.probe and one.probe == other.probe:
        return True
    is_beside = one.line and other.line and abs(one.line - other.line) <= 1
    is_alike = SequenceMatcher(None, one.title.lower(), other.title.lower()).ratio() >= 0.7
    return one.file == other.file and bool(is_beside or is_alike)


def distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Keep each finding once, at its gravest. A graver opinion stays beside a confirmed one."""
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
