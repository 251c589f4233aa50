"""A job's candidates so far, and which of them is best. It only reads the record."""

from dataclasses import dataclass, field

from arena.core.events import Examined, Proposed, Reviewed
from arena.core.evidence import CheckRun
from arena.core.finding import Finding
from arena.core.score import Rank, rank
from arena.core.verdict import Policy, Step, Verdict, decide
from arena.engine.job import Job
from arena.engine.round.examiner import Examiner
from arena.journal.log import without_secrets


@dataclass
class Candidates:
    job: Job
    examiner: Examiner
    reviewers: int
    steps: list[Step] = field(default_factory=list)

    @property
    def trees(self) -> list[str]:
        """Those that were examined, the latest proposed first."""
        examined = {s.examination.tree for s in self.steps if isinstance(s, Examined)}
        proposed = (s.tree for s in reversed(self.steps) if isinstance(s, Proposed))
        return [tree for tree in dict.fromkeys(proposed) if tree in examined]

    @property
    def reviews(self) -> list[Reviewed]:
        return [step for step in self.steps if isinstance(step, Reviewed)]

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for review in self.reviews for finding in review.findings)

    def verdict(self, tree: str) -> Verdict:
        job = self.job
        checks = self._required(tree)
        policy = Policy(job.base, checks, self.reviewers, job.clean_rounds, job.strict)
        return decide(self.steps, tree, policy)

    def best(self) -> str:
        """The base, if there is no candidate. A tie goes to the later."""
        changed = [tree for tree in self.trees if tree != self.job.base]
        return min(changed, key=self._rank, default=self.job.base)

    def next_start(self, afresh: bool) -> str:
        """The best candidate, unless it is worse than no change, or no better and we start anew."""
        best, job = self.best(), self.job
        if best == job.base or job.start in self.trees:
            return job.start if best == job.base else best
        failing = sum(len(r.failing) or not r.passed for r in self.examiner.baseline.checks)
        found = self._rank(best)
        is_no_better = found.failing >= max(failing, 1)
        return job.start if found.tampered or found.broken or (afresh and is_no_better) else best

    def checks_on(self, tree: str) -> tuple[CheckRun, ...]:
        """What the solver may see of the latest checks on a tree."""
        examination = self.verdict(tree).examination
        runs = examination.checks if examination else self.examiner.baseline.checks
        return tuple(run for run in runs if not run.holdout)

    def _rank(self, tree: str) -> Rank:
        verdict = self.verdict(tree)
        assert verdict.examination
        # A review of a failing tree is advice, and must not count against it.
        scoring = verdict.scoring if verdict.examination.passed else verdict.examination.findings
        return rank(verdict.examination, scoring, self._required(tree))

    def _required(self, tree: str) -> tuple[str, ...]:
        """The commands as the journal spells them."""
        return tuple(map(without_secrets, self.examiner.required(tree)))
