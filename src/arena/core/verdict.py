"""The one place where work is approved.

`decide` is a pure function of the recorded facts. While evidence is missing, its verdict lists
what is needed; the engine gathers that, records it, and asks again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from arena.core.events import GIVEN, Examined, Proposed, Reviewed
from arena.core.evidence import Examination
from arena.core.excuses import judged
from arena.core.facts import Fact, of_kind
from arena.core.finding import Finding
from arena.core.needs import Examine, Need, Review
from arena.core.result import Reason
from arena.core.score import THRESHOLD, distinct, scores, total
from arena.core.standing import Standings


@dataclass(frozen=True)
class Policy:
    base: str
    # Commands that must have passed on the tree.
    checks: tuple[str, ...] = ()
    # The roles that must review it. Only work that no solver of this run wrote may have none.
    reviewers: tuple[str, ...] = ()
    clean_rounds: int = 1
    strict: bool = False
    # The ids that the user gave with `--waive`.
    waivers: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Verdict:
    reason: Reason
    # With its excuses and waivers applied.
    examination: Examination | None = None
    findings: tuple[Finding, ...] = ()
    scoring: tuple[Finding, ...] = ()
    needs: tuple[Need, ...] = ()
    # Nothing is wrong, but the policy asks for another clean round.
    needs_confirming: bool = False

    @property
    def approved(self) -> bool:
        return self.reason == "converged"

    @property
    def score(self) -> int:
        return total(self.scoring)


def decide(facts: Sequence[Fact], tree: str, policy: Policy) -> Verdict:
    """Judge `tree` by the facts of one job. Whatever is missing counts against it."""
    rounds = _rounds_of(facts, tree)
    if not rounds:
        return Verdict("no_change" if tree == policy.base else "checks_failed")
    # Every round on this tree counts, so asking again until a check or a reviewer relents fails.
    verdicts = [_judge_round(facts, number, tree, policy) for number in rounds]
    if refusal := next((v for v in reversed(verdicts) if not v.approved), None):
        return refusal
    if all(_was_clean(facts, rounds[-1] - back, policy) for back in range(1, policy.clean_rounds)):
        return verdicts[-1]
    return replace(verdicts[-1], reason="findings", needs_confirming=True)


def _rounds_of(facts: Sequence[Fact], tree: str) -> list[int]:
    """A tree is judged when it is first proposed, and again when it is given to be confirmed."""
    offers = [p for p in of_kind(facts, Proposed) if p.tree == tree and not p.attempt.gave_up]
    first = sorted(offer.round for offer in offers)[:1]
    given = (offer.round for offer in offers if offer.author == GIVEN)
    examined = (e.round for e in of_kind(facts, Examined) if e.examination.tree == tree)
    return sorted({*first, *given, *examined})


def _judge_round(facts: Sequence[Fact], number: int, tree: str, policy: Policy) -> Verdict:
    seen = [judged(e, policy.waivers) for e in _examinations(facts, number) if e.tree == tree]
    if not seen:
        return Verdict("checks_failed", needs=(Examine(number, tree),))
    examination = min(seen, key=lambda one: _fault(one, policy) is None)
    if fault := _fault(examination, policy):
        findings = distinct(examination.findings)
        return Verdict(fault, examination, findings, findings)
    reviews = [r for r in of_kind(facts, Reviewed) if (r.round, r.tree) == (number, tree)]
    if unheard := _unheard(facts, reviews, policy):
        needs = tuple(Review(number, tree, role) for role in unheard if role)
        return Verdict("reviewer", examination, needs=needs)
    standings = Standings(facts)
    given = [finding for review in reviews for finding in standings.of_review(review).findings]
    findings = distinct([*given, *standings.unmended(tree)])
    scoring = tuple(f for f in findings if scores(f, examination.proof, policy.strict))
    is_clean = not standings.needs and total(scoring) < THRESHOLD
    reason: Reason = "converged" if is_clean else "findings"
    return Verdict(reason, examination, findings, scoring, tuple(dict.fromkeys(standings.needs)))


def _examinations(facts: Sequence[Fact], number: int) -> list[Examination]:
    return [fact.examination for fact in of_kind(facts, Examined) if fact.round == number]


def _fault(examination: Examination, policy: Policy) -> Reason | None:
    if examination.tree == policy.base:
        return "no_change"
    if examination.tampered:
        return "tampering"
    ran = {run.command for run in examination.checks}
    sound = examination.passed and examination.base == policy.base and ran >= set(policy.checks)
    return None if sound else "checks_failed"


def _unheard(facts: Sequence[Fact], reviews: Sequence[Reviewed], policy: Policy) -> list[str]:
    """Give the roles still to ask. "" stands for a review that is lacking and cannot be had."""
    if unasked := [role for role in policy.reviewers if all(r.role != role for r in reviews)]:
        return unasked
    solvers = {p.context or p.author for p in of_kind(facts, Proposed) if p.author != GIVEN}
    apart = {r.role for r in reviews if (r.context or r.reviewer) not in solvers}
    is_independent = apart >= set(policy.reviewers) and (bool(apart) or not solvers)
    return [] if is_independent else [""]


def _was_clean(facts: Sequence[Fact], number: int, policy: Policy) -> bool:
    """Say whether that round passed its checks and was reviewed with no scoring P0."""
    trees = {examination.tree for examination in _examinations(facts, number)}
    verdicts = [_judge_round(facts, number, tree, policy) for tree in trees]
    return bool(verdicts) and all(
        verdict.reason in ("converged", "findings")
        and not verdict.needs
        and all(finding.severity != "P0" for finding in verdict.scoring)
        for verdict in verdicts
    )
