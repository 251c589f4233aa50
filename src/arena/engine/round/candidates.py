"""Holds a job's facts, and derives each candidate's verdict and rank from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from arena.core.events import Examined, Proposed, Reviewed
from arena.core.evidence import CheckRun
from arena.core.facts import Fact, Predicted, Probed, Ruled, UserAnswered, of_kind
from arena.core.policy import Policy
from arena.core.score import Rank, rank
from arena.core.standing import Standings
from arena.core.verdict import Verdict, decide
from arena.engine.job import Job
from arena.engine.round.examiner import Examiner
from arena.languages.paths import is_code
from arena.roles.staffing import Hire


@dataclass
class Candidates:
    job: Job
    examiner: Examiner
    # Its checks, reviewers and tester are filled in for each tree.
    policy: Policy
    panel: Callable[[str], Sequence[Hire]]
    facts: list[Fact] = field(default_factory=list)

    @property
    def trees(self) -> list[str]:
        """Give those that were examined, the latest proposed first."""
        examined = {fact.examination.tree for fact in of_kind(self.facts, Examined)}
        proposed = (fact.tree for fact in reversed(of_kind(self.facts, Proposed)))
        return [tree for tree in dict.fromkeys(proposed) if tree in examined]

    def reviews(self, tree: str) -> tuple[Reviewed, ...]:
        """Give the reviews of a tree, with the standings that their findings have now."""
        given = (review for review in of_kind(self.facts, Reviewed) if review.tree == tree)
        return tuple(map(Standings(self.facts, self.policy.waivers).of_review, given))

    def verdict(self, tree: str) -> Verdict:
        checks, roles = self.examiner.required(tree), (hired.role for hired in self.panel(tree))
        again = bool(self.job.seen_by) and tree == self.job.start
        policy = replace(self.policy, checks=checks, reviewers=tuple(roles), was_approved=again)
        return decide(self.facts, tree, replace(policy, has_tester=self._is_tested(tree)))

    def _is_tested(self, tree: str) -> bool:
        """A task that was not routed as code gets a tester for source files, but not for data."""
        if (tester := self.job.tester) is None:
            return False
        return tester.is_expected or any(map(is_code, self.examiner.changed(tree)))

    def settled(self) -> tuple[Fact, ...]:
        """Give the facts that nobody need be asked for again in a later phase."""
        allowed = (said for said in of_kind(self.facts, UserAnswered) if said.meaning == "yes")
        return (*(f for f in self.facts if isinstance(f, Ruled | Probed | Predicted)), *allowed)

    def best(self) -> str:
        """Give the best candidate, the later on a tie, or the base if there is none."""
        changed = [tree for tree in self.trees if tree != self.job.base]
        # A tree whose solver's question was answered with other words has no standing any more.
        ranked = [tree for tree in changed if self.verdict(tree).examination]
        return min(ranked, key=self._rank, default=self.job.base)

    def next_start(self, afresh: bool) -> str:
        """Give the best candidate, unless it does harm, or has gained nothing by a fresh start."""
        best, job = self.best(), self.job
        if best == job.base or job.start in self.trees:
            return job.start if best == job.base else best
        failing = sum(len(r.failing) or not r.passed for r in self.examiner.baseline.checks)
        found = self._rank(best)
        is_no_better = found.failing >= max(failing, 1)
        return job.start if found.tampered or found.broken or (afresh and is_no_better) else best

    def checks_on(self, tree: str) -> tuple[CheckRun, ...]:
        """Give the latest checks on a tree that the solver may see."""
        examination = self.verdict(tree).examination
        runs = examination.checks if examination else self.examiner.baseline.checks
        return tuple(run for run in runs if not run.holdout)

    def _rank(self, tree: str) -> Rank:
        verdict = self.verdict(tree)
        assert verdict.examination
        return rank(verdict.examination, verdict.scoring, self.examiner.required(tree))
