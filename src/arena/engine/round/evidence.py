"""Gathers the evidence that `decide` asks for. Each piece is one step of the journal.

The code for a review, a probe or a ruling is imported on first need: many runs have none.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from arena.agents.asking import is_small
from arena.agents.external.turns import AgentRespondent
from arena.core import needs
from arena.core.events import Began, Examined, Reviewed
from arena.core.facts import Fact, Predicted, Probed, of_kind
from arena.core.record import records
from arena.core.score import distinct
from arena.core.standing import Standings
from arena.engine.context import Run
from arena.engine.job import Job
from arena.engine.parallel import side_by_side
from arena.engine.round.candidates import Candidates
from arena.roles.staffing import Team


@dataclass(frozen=True)
class Gatherer:
    run: Run
    job: Job
    team: Team
    candidates: Candidates

    def gather(self, wanted: Sequence[needs.Need]) -> None:
        """Add what is wanted to the job's facts. Conversations run side by side."""
        facts, stop = self.candidates.facts, self.run.limits.stop
        referrals = [need for need in wanted if isinstance(need, needs.Refer)]
        others = [need for need in self._with_recorded(wanted) if not isinstance(need, needs.Refer)]
        steps = [partial(self._perform, need) for need in others]
        is_talk = all(isinstance(need, needs.Review) for need in others)
        facts += side_by_side(steps, stop) if is_talk else [step() for step in steps]
        if referrals:
            from arena.engine.round.referee import Referee

            referee = Referee(self.run, self.job, facts, referrals[0].tree)
            hearings = [partial(referee.rule, group) for group in referee.hearings(referrals)]
            facts += [ruled for rulings in side_by_side(hearings, stop) for ruled in rulings]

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

    def _perform(self, need: needs.Single) -> Fact:
        step, key = self.run.log.step, self.job.key
        match need:
            case needs.Examine(number, _):
                return step(key(number, "examine"), Examined, partial(self._examine, need))
            case needs.Review(number, _, role):
                review = partial(self._review, need)
                return step(key(number, "review", role), Reviewed, review)
            case needs.Probe(tree, probe, _):
                return step(key("probe", tree, _exact(probe)), Probed, partial(self._probe, need))
            case needs.Predict(probe):
                name = key("oracle", _exact(probe))
                return step(name, Predicted, partial(self._predict, name, probe))
            case needs.WriteTests() | needs.RunTests():
                tester = self.job.tester
                assert tester
                return (
                    tester.tested(need.tree)
                    if isinstance(need, needs.RunTests)
                    else tester.written()
                )

    def _examine(self, need: needs.Examine) -> Examined:
        scope, who = self.job.scope, ", ".join(self.candidates.examiner.required(need.tree))
        self.run.log.append(Began(scope=scope, round=need.round, step="check", who=who))
        examination = self.candidates.examiner.examine(need.tree, f"{scope}-{need.round}")
        return Examined(scope=scope, round=need.round, examination=examination)

    def _review(self, need: needs.Review) -> Reviewed:
        facts, verdict = self.candidates.facts, self.candidates.verdict(need.tree)
        assert verdict.examination
        reviews = of_kind(facts, Reviewed)
        earlier = (f for r in reversed(reviews) for f in Standings(facts).of_review(r).findings)
        from arena.engine.round.review import ReviewStep

        step = ReviewStep(
            self.run,
            self.job,
            self.team,
            need.round,
            verdict.examination,
            distinct(finding for finding in earlier if finding.standing != "dropped"),
            verdict.requirements,
            len({review.round for review in reviews if review.tree == need.tree}),
        )
        return step.by(need.role)

    def _probe(self, need: needs.Probe) -> Probed:
        from arena.checks.findings.probes import Prober

        job = self.job
        prober = Prober(self.run.workspace.for_part(job.cancel), job.task, job.base, need.tree)
        showing = prober.show(need.probe, need.file)
        return Probed(scope=job.scope, tree=need.tree, probe=need.probe, showing=showing)

    def _predict(self, step: str, probe: str) -> Predicted:
        run, job, agrees = self.run, self.job, False
        referee = run.agents.referee.holder if run.agents.referee else None
        models = (referee, run.agents.reviewer_model, run.agents.solver_model)
        # A small model's guess would be no second source, and an agent could look at the code.
        able = (m for m in models if m and not isinstance(m, AgentRespondent) and not is_small(m))
        if model := next(able, None):
            from arena.agents.judging import oracle

            recorded = run.recorded(model, step, "oracle", job.cancel)
            agrees = oracle.must_pass(recorded, run.clarified(job.task), probe)
        return Predicted(scope=job.scope, probe=probe, agrees=agrees)


def _exact(*texts: str | None) -> str:
    return hashlib.sha256(repr(texts).encode(errors="replace")).hexdigest()[:16]
