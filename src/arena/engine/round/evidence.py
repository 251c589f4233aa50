"""Gathers the evidence that `decide` asks for. Each piece is one step of the journal."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from arena.agents import oracle
from arena.agents.asking import is_small
from arena.checks.findings.probes import Prober
from arena.core import needs
from arena.core.events import Began, Examined, Predicted, Probed, Reviewed
from arena.core.excuses import judged
from arena.core.facts import Fact, of_kind
from arena.core.finding import Finding
from arena.core.record import records
from arena.engine.context import Run
from arena.engine.job import Job
from arena.engine.parallel import side_by_side
from arena.engine.round.examiner import Examiner
from arena.engine.round.review import ReviewStep
from arena.roles.staffing import Team


@dataclass(frozen=True)
class Gatherer:
    run: Run
    job: Job
    team: Team
    examiner: Examiner

    def gather(self, wanted: Sequence[needs.Need], facts: Sequence[Fact]) -> list[Fact]:
        steps = [partial(self._perform, need, facts) for need in self._with_recorded(wanted)]
        if all(isinstance(need, needs.Review) for need in wanted):
            return side_by_side(steps, self.run.limits.stop)
        return [step() for step in steps]

    def _with_recorded(self, wanted: Sequence[needs.Need]) -> list[needs.Need]:
        """A resume with other flags may hire fewer reviewers, and must not unsay a review."""
        rounds = {need.round for need in wanted if isinstance(need, needs.Review)}
        given = (
            needs.Review(review.round, review.tree, review.role)
            for review in (records(self.run.log.events, Reviewed) if rounds else ())
            if review.scope == self.job.scope and review.round in rounds
            if review.claims or review.findings
        )
        return list(dict.fromkeys((*wanted, *given)))

    def _perform(self, need: needs.Need, facts: Sequence[Fact]) -> Fact:
        step, key = self.run.log.step, self.job.key
        match need:
            case needs.Examine(number, _):
                return step(key(number, "examine"), Examined, partial(self._examine, need))
            case needs.Review(number, _, role):
                review = partial(self._review, need, facts)
                return step(key(number, "review", role), Reviewed, review)
            case needs.Probe(tree, probe, _):
                return step(key("probe", tree, _exact(probe)), Probed, partial(self._probe, need))
            case needs.Predict(finding):
                name = key("oracle", _exact(finding.probe, finding.expected))
                return step(name, Predicted, partial(self._predict, name, finding))

    def _examine(self, need: needs.Examine) -> Examined:
        scope, who = self.job.scope, ", ".join(self.examiner.required(need.tree))
        self.run.log.append(Began(scope=scope, round=need.round, step="check", who=who))
        examination = self.examiner.examine(need.tree, f"{scope}-{need.round}")
        return Examined(scope=scope, round=need.round, examination=examination)

    def _review(self, need: needs.Review, facts: Sequence[Fact]) -> Reviewed:
        seen = [e.examination for e in of_kind(facts, Examined) if e.examination.tree == need.tree]
        examination = judged(seen[-1], self.run.waivers)
        reviews = of_kind(facts, Reviewed)
        earlier = [f for r in reviews for f in (*r.findings, *(c.finding for c in r.claims))]
        step = ReviewStep(self.run, self.job, self.team, need.round, examination, tuple(earlier))
        return step.by(need.role)

    def _probe(self, need: needs.Probe) -> Probed:
        job = self.job
        prober = Prober(self.run.workspace.for_part(job.cancel), job.task, job.base, need.tree)
        showing = prober.show(need.probe, need.file)
        return Probed(scope=job.scope, tree=need.tree, probe=need.probe, showing=showing)

    def _predict(self, step: str, finding: Finding) -> Predicted:
        run, job = self.run, self.job
        model, agrees = run.agents.reviewer_model or run.agents.solver_model, False
        # A small model's guess would be no second source.
        if model and not is_small(model):
            recorded = run.recorded(model, step, "oracle", job.cancel)
            agrees = oracle.predicts(recorded, job.task, finding)
        probe, expected = finding.probe, finding.expected
        return Predicted(scope=job.scope, probe=probe, expected=expected, agrees=agrees)


def _exact(*texts: str | None) -> str:
    return hashlib.sha256(repr(texts).encode(errors="replace")).hexdigest()[:16]
