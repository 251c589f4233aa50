"""The one place where work is approved.

`decide` is a pure function of the recorded facts. While evidence is missing, its verdict lists
what is needed; the engine gathers that, records it, and asks again. The evidence is taken in this
order, and the first that refuses the tree ends it: the checks, the tester's tests, the reviews.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from arena.core import questions, requirements
from arena.core.appeals import Appeals
from arena.core.events import GIVEN, Examined, Proposed, Reviewed
from arena.core.evidence import Examination
from arena.core.excuses import judged
from arena.core.facts import Fact, of_kind
from arena.core.finding import CHANGED_TEST, SUSPICION, Finding, upheld
from arena.core.needs import Examine, Need, Review
from arena.core.policy import Policy
from arena.core.result import Question, Reason, Requirement
from arena.core.score import THRESHOLD, distinct, once_each, scores, total
from arena.core.standing import Standings


@dataclass(frozen=True)
class Verdict:
    reason: Reason
    # With its excuses and waivers applied, and the tester's proof.
    examination: Examination | None = None
    findings: tuple[Finding, ...] = ()
    scoring: tuple[Finding, ...] = ()
    # Those of `scoring` that are the solver's to mend.
    open: tuple[Finding, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    questions: tuple[Question, ...] = ()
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
    standings = Standings(facts, policy.waivers)
    offers = sorted((p for p in of_kind(facts, Proposed) if p.tree == tree), key=lambda p: p.round)
    asked = [questions.from_solver(p.attempt.question) for p in offers if p.attempt.question]
    if offers and offers[-1].attempt.question and not standings.answer(asked[-1], tree):
        return Verdict("needs_user", questions=(questions.worded(asked[-1], (), policy.language),))
    verdict = _judge_tree(facts, tree, policy)
    refused = distinct(f for f in asked if standings.answer(f, tree) in ("no", "words"))
    if refused and (verdict.approved or verdict.needs_confirming):
        return Verdict("findings", verdict.examination, refused, refused, refused)
    return verdict


def _judge_tree(facts: Sequence[Fact], tree: str, policy: Policy) -> Verdict:
    if not (rounds := _rounds_of(facts, tree)):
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
    verdicts = [
        _Judgement(facts, number, examination, policy).verdict()
        for examination in _examinations(facts, number)
        if examination.tree == tree
    ]
    unexamined = Verdict("checks_failed", needs=(Examine(number, tree),))
    return min(verdicts, key=lambda verdict: verdict.approved, default=unexamined)


class _Judgement:
    """Takes one round's evidence in order, and collects what stands against the tree."""

    def __init__(
        self, facts: Sequence[Fact], number: int, examination: Examination, policy: Policy
    ) -> None:
        self.facts, self.number, self.policy, self.tree = facts, number, policy, examination.tree
        self.examination = examination
        self.standings = Standings(facts, policy.waivers)
        self.appeals = Appeals(self.standings, policy, number, self.tree)
        self.table = requirements.Table()
        self.findings: list[Finding] = []
        self.open: list[Finding] = []
        self.asked: list[Finding] = []

    def verdict(self) -> Verdict:
        reason: Reason = "converged"
        of_the_gate = (self._checks, self._old_tests, self._suspicions)
        for step in (*of_the_gate, self._tests, self._reviews, self._gaps):
            if refusal := step() or (self._is_blocked() and "findings"):
                reason = refusal
                break
        asked = self.asked if reason == "converged" else []
        edits, language = self.examination.edits, self.policy.language
        return Verdict(
            reason="needs_user" if asked else reason,
            examination=self.examination,
            findings=distinct(self.findings),
            scoring=distinct([*self.open, *self.asked]),
            open=distinct(self.open),
            requirements=self.table.rows,
            questions=tuple(questions.worded(one, edits, language) for one in distinct(asked)),
            needs=tuple(dict.fromkeys(self.standings.needs)),
        )

    def _is_blocked(self) -> bool:
        return bool(self.standings.needs) or total(distinct(self.open)) >= THRESHOLD

    def _checks(self) -> Reason | None:
        """Set the changes to old tests aside in `findings`, and judge the rest."""
        raw, policy = self.examination, self.policy
        edits, lifted = {edit.id: edit for edit in raw.edits}, set(policy.waivers)
        for finding in (finding for finding in raw.findings if finding.id in edits):
            edit, settled = edits[finding.id], self.standings.settled(finding, self.tree)
            if policy.is_part or settled.standing == "refuted":
                lifted.add(finding.id)
            elif self.appeals.is_tampering(finding, edit):
                self.appeals.for_edit(finding, edit)
            else:
                self.findings.append(replace(settled, kind=CHANGED_TEST))
        pending = {finding.id for finding in self.findings}
        seen = judged(raw, lifted | pending)
        waived = (self.standings.settled(f, self.tree) for f in seen.waived if f.id not in pending)
        self.examination = replace(seen, waived=() if policy.is_part else tuple(waived))
        if fault := _fault(seen, policy):
            self.findings[:0] = seen.findings
            self.open += self.findings
        return fault

    def _old_tests(self) -> None:
        edits = {edit.id: edit for edit in self.examination.edits}
        for finding in self.findings:
            forum = self.appeals.for_edit(finding, edits[finding.id])
            (self.asked if forum == "user" else self.open).append(finding)

    def _suspicions(self) -> None:
        """Only a test that was there, and failed, gives a motive to hard-code its answer."""
        has_motive = self.examination.proof_by == "user"
        raised = (one for one in self.examination.suspicions if has_motive or one.kind != SUSPICION)
        found = [self.standings.settled(one, self.tree) for one in raised]
        self.findings += found
        self._route(upheld(found))

    def _tests(self) -> None:
        if not self.policy.has_tester:
            return
        self.table = requirements.table(self.standings, self.policy.base, self.tree)
        self.findings += self.table.findings
        self._route([f for f in self.table.findings if f.standing == "confirmed"])
        if self.table.proves and self.examination.proof_by != "user":
            self.examination = replace(self.examination, proof="fixed", proof_by="tester")

    def _reviews(self) -> Reason | None:
        given, policy = self._given(), self.policy
        if unasked := [role for role in policy.reviewers if all(r.role != role for r in given)]:
            self.standings.needs += [Review(self.number, self.tree, role) for role in unasked]
        if unasked or not _is_independent(self.facts, given, policy):
            return "reviewer"
        reviews = [self.standings.of_review(review) for review in given]
        said = [finding for review in reviews for finding in review.findings]
        found = distinct([*said, *self.standings.unmended(self.tree)])
        self.findings += found
        trusted = {f.id for review in reviews if not review.small for f in review.findings}
        proof = self.examination.proof
        scoring = [f for f in found if scores(f, proof, policy.strict, f.id not in trusted)]
        # A probe that has yet to run may refute the finding, and spare the referee.
        if not self.standings.needs:
            self._route(once_each(scoring, [review.findings for review in reviews]))
        return None

    def _gaps(self) -> None:
        """Ask the user where the evidence that should exist does not."""
        given = self._given()
        is_small = bool(given) and all(review.small for review in given) and not self.policy.is_part
        gaps = {
            "untested": self.policy.has_tester and self.table.is_untested,
            "small_review": is_small and self.examination.proof_by != "user",
        }
        language = self.policy.language
        raised = [questions.from_arena(name, language) for name in gaps if gaps[name]]
        if not (self.policy.was_approved or self.policy.is_part):
            raised += questions.unseen(self.examination.checks, given, language)
        for gap in raised:
            if (answer := self.standings.answer(gap, self.tree)) != "yes":
                (self.open if answer else self.asked).append(gap)
                self.findings += [gap] if answer else []

    def _route(self, scoring: Sequence[Finding]) -> None:
        blocks = total(scoring) >= THRESHOLD
        for finding in scoring:
            is_asked = blocks and self.appeals.for_finding(finding) == "user"
            (self.asked if is_asked else self.open).append(finding)

    def _given(self) -> list[Reviewed]:
        reviews = of_kind(self.facts, Reviewed)
        return [r for r in reviews if (r.round, r.tree) == (self.number, self.tree)]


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


def _is_independent(facts: Sequence[Fact], reviews: Sequence[Reviewed], policy: Policy) -> bool:
    """Say whether each role's review came from a context in which no solver worked."""
    solvers = {p.context or p.author for p in of_kind(facts, Proposed) if p.author != GIVEN}
    apart = {r.role for r in reviews if (r.context or r.reviewer) not in solvers}
    return apart >= set(policy.reviewers) and (bool(apart) or not solvers or policy.is_part)


def _was_clean(facts: Sequence[Fact], number: int, policy: Policy) -> bool:
    """Say whether that round passed its checks and was reviewed with no scoring P0."""
    trees = {examination.tree for examination in _examinations(facts, number)}
    verdicts = [_judge_round(facts, number, tree, policy) for tree in trees]
    reviewed = any(review.round == number for review in of_kind(facts, Reviewed))
    return (
        (reviewed or not policy.reviewers)
        and bool(verdicts)
        and all(
            verdict.reason in ("converged", "findings")
            and not verdict.needs
            and all(finding.severity != "P0" for finding in verdict.scoring)
            for verdict in verdicts
        )
    )
