"""The one place where work is approved."""

from collections.abc import Sequence
from dataclasses import dataclass

from arena.core.events import Examined, Proposed, Reviewed
from arena.core.evidence import Examination
from arena.core.finding import Finding
from arena.core.result import Reason
from arena.core.score import THRESHOLD, distinct, scores, total

Step = Proposed | Examined | Reviewed


@dataclass(frozen=True)
class Policy:
    base: str
    # Commands that must have passed on the tree.
    checks: tuple[str, ...] = ()
    # How many different reviewers must have seen it.
    reviewers: int = 1
    clean_rounds: int = 1
    strict: bool = False


@dataclass(frozen=True)
class Verdict:
    approved: bool
    reason: Reason
    examination: Examination | None = None
    findings: tuple[Finding, ...] = ()
    scoring: tuple[Finding, ...] = ()
    # Nothing is wrong, but the policy asks for another clean round.
    needs_confirming: bool = False

    @property
    def score(self) -> int:
        return total(self.scoring)


def decide(steps: Sequence[Step], tree: str, policy: Policy) -> Verdict:
    """Judge `tree` by the record of one scope. Whatever is missing counts against it."""
    rounds = [s.round for s in steps if isinstance(s, Examined) and s.examination.tree == tree]
    if not rounds:
        return Verdict(False, "no_change" if tree == policy.base else "checks_failed")
    last = max(rounds)
    verdict = _judge_round(steps, last, tree, policy)
    if not verdict.approved:
        return verdict
    # Asking again until a check or a reviewer relents must not help.
    for number in rounds:
        earlier = _judge_round(steps, number, tree, policy)
        if not earlier.approved:
            return earlier
    if all(_was_clean(steps, last - back, policy) for back in range(1, policy.clean_rounds)):
        return verdict
    return Verdict(False, "findings", verdict.examination, verdict.findings, verdict.scoring, True)


def _judge_round(steps: Sequence[Step], number: int, tree: str, policy: Policy) -> Verdict:
    examinations = [e for e in _examinations(steps, number) if e.tree == tree]
    examination = min(examinations, key=lambda e: _fault(e, policy) is None)
    reviews = [s for s in steps if isinstance(s, Reviewed) and s.round == number and s.tree == tree]
    findings = distinct([*examination.findings, *(f for r in reviews for f in r.findings)])
    scoring = tuple(f for f in findings if scores(f, examination.proof, policy.strict))
    authors = {s.author for s in steps if isinstance(s, Proposed)}
    independent = {review.reviewer for review in reviews} - authors
    reason = _fault(examination, policy)
    if reason is None and len(independent) < max(policy.reviewers, 1):
        reason = "reviewer"
    if reason is None and total(scoring) >= THRESHOLD:
        reason = "findings"
    return Verdict(reason is None, reason or "converged", examination, findings, scoring)


def _examinations(steps: Sequence[Step], number: int) -> list[Examination]:
    return [s.examination for s in steps if isinstance(s, Examined) and s.round == number]


def _fault(examination: Examination, policy: Policy) -> Reason | None:
    if examination.tree == policy.base:
        return "no_change"
    if examination.tampered:
        return "tampering"
    ran = {run.command for run in examination.checks}
    sound = examination.passed and examination.base == policy.base and ran >= set(policy.checks)
    return None if sound else "checks_failed"


def _was_clean(steps: Sequence[Step], number: int, policy: Policy) -> bool:
    """Whether that round passed its checks and was reviewed with no scoring P0."""
    trees = {examination.tree for examination in _examinations(steps, number)}
    verdicts = [_judge_round(steps, number, tree, policy) for tree in trees]
    return bool(verdicts) and all(
        verdict.reason in ("converged", "findings")
        and all(finding.severity != "P0" for finding in verdict.scoring)
        for verdict in verdicts
    )
