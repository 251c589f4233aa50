"""Plays a job's rounds: solve, gather evidence and decide, until it converges or must end.

Each step has a key in the journal. A resumed run goes through this same code and is handed the
recorded result of every step that finished.
"""

import contextlib
from dataclasses import replace
from functools import partial

from arena.agents.asking import is_small
from arena.core import needs
from arena.core.errors import OverBudget, ReviewerError
from arena.core.events import GIVEN, Decided, Proposed, Reviewed
from arena.core.facts import Tested, TestsWritten, UserAnswered, of_kind
from arena.core.finding import Finding, upheld
from arena.core.policy import Policy
from arena.core.record import records
from arena.core.result import Reason
from arena.core.standing import Standings
from arena.core.verdict import Verdict
from arena.engine import team as teams
from arena.engine.context import Run
from arena.engine.job import Job, Outcome
from arena.engine.round import escalation
from arena.engine.round.brief import Feedback
from arena.engine.round.candidates import Candidates
from arena.engine.round.documents import without_design
from arena.engine.round.escalation import Escalator, NextTier
from arena.engine.round.evidence import Gatherer
from arena.engine.round.examiner import Examiner
from arena.engine.round.solving import SolverSeat, solve
from arena.workspace import reading


def carry_out(run: Run, job: Job, next_tier: NextTier | None = None) -> Outcome:
    rounds = _Rounds(run, job, next_tier)
    try:
        with run.limits.timed():
            return rounds.play()
    except OverBudget as error:
        return rounds.end("budget", str(error))


class _Rounds:
    def __init__(self, run: Run, job: Job, next_tier: NextTier | None) -> None:
        self.run, self.job = run, job
        self.examiner = Examiner(run, job)
        self.work = run.guidance.work(run.store, job)
        self.team = teams.hire(run.guidance, run.settings, job, self.work, run.hired.role)
        self.has_solver = bool(run.agents.solver or run.agents.solver_model)
        panel = partial(teams.panel, self.team, run.agents, job)
        self.candidates = Candidates(job, self.examiner, self._policy(), panel, list(job.known))
        self.gatherer = Gatherer(run, job, self.team, self.candidates)
        self.seat = SolverSeat(self.team.solver.role, run.agents.solver_model, job.hints.fresh)
        self.decided: list[Decided] = []
        self.escalator = Escalator(run, job, self.team, self.seat, next_tier)
        self.diagnosed: dict[frozenset[str], tuple[Finding, ...]] = {}
        self.proposed: Proposed | None = None

    def _policy(self) -> Policy:
        run, job = self.run, self.job
        return Policy(
            job.base,
            clean_rounds=job.clean_rounds,
            strict=job.strict,
            waivers=run.waivers,
            has_referee=run.agents.referee is not None,
            last_round=run.settings.max_rounds if self.has_solver else 0,
            is_part=not job.is_root,
            language=job.task.language,
        )

    def play(self) -> Outcome:
        run, job = self.run, self.job
        self._record_team("staff", has_tester=bool(job.tester and job.tester.is_expected))
        _ = self.examiner.baseline
        confirming: str | None = None
        for number in range(1, run.settings.max_rounds + 1):
            as_it_is = confirming or (job.start if number == 1 and job.judge_first else None)
            if as_it_is is None and not self.has_solver:
                break
            self.proposed = proposed = self._propose(number, as_it_is)
            decided = self._judge(proposed, again=as_it_is is not None)
            verdict = self.candidates.verdict(proposed.tree)
            if decided.converged:
                return self.end("converged", tree=proposed.tree)
            if verdict.questions:
                return replace(self.end("needs_user", tree=proposed.tree), asked=decided)
            is_clean = verdict.needs_confirming and not proposed.attempt.gave_up
            confirming = proposed.tree if is_clean else None
            if as_it_is is None and not is_clean and (outcome := self._watch(proposed)):
                return outcome
        if confirming:
            say = job.task.say
            return self.end("budget", say("run.no_round_left"))
        return self.end(None)

    def _record_team(self, step: str, *, has_tester: bool) -> None:
        run, job = self.run, self.job
        staffed = teams.staffed(self.team, run.agents, run.guidance, job, self.work, has_tester)
        run.log.append(staffed, job.key(step))

    def end(self, reason: Reason | None, detail: str = "", tree: str | None = None) -> Outcome:
        """With no reason, the best candidate's own fault is the reason."""
        tree = tree or self.candidates.best()
        verdict = self.candidates.verdict(tree)
        if reason is None or (reason == "stuck" and verdict.reason in ("no_change", "tampering")):
            reason = verdict.reason
        if reason == "no_change" and self.proposed:
            detail = self.proposed.attempt.summary
        said = [
            p.attempt.summary for p in of_kind(self.candidates.facts, Proposed) if p.tree == tree
        ]
        return Outcome(
            tree=tree,
            reason=reason,
            verdict=verdict,
            reviews=self.candidates.reviews(tree),
            detail=detail,
            notes=self._caveats(verdict),
            summary=next((text for text in reversed(said) if text), ""),
            tree_with_tests=self._with_tests(tree),
            rounds=self.proposed.round if self.proposed else 0,
            seen_by=tuple(hired.role for hired in self.team.reviewers),
            settled=self.candidates.settled(),
        )

    def _with_tests(self, tree: str) -> str:
        facts, tester = self.candidates.facts, self.job.tester
        tested = [fact for fact in of_kind(facts, Tested) if fact.tree == tree != self.job.base]
        if not (tester and tested):
            return ""
        return tester.tests.added_to(of_kind(facts, TestsWritten)[0], tested[0])

    def _caveats(self, verdict: Verdict) -> tuple[str, ...]:
        """Also where tests were fixed: a wrong rule can fit them all."""
        model = self.run.agents.reviewer_model
        if not (verdict.approved and model and is_small(model)):
            return ()
        return (self.job.task.say("run.small_review"),)

    def _propose(self, number: int, as_it_is: str | None) -> Proposed:
        def perform() -> Proposed:
            if as_it_is is not None:
                return Proposed(scope=self.job.scope, round=number, tree=as_it_is, author=GIVEN)
            is_afresh = any(step.round == number - 1 for step in self.escalator.climbed)
            start = self.candidates.next_start(is_afresh)
            return solve(self.run, self.job, self.seat, number, start, self._feedback(start))

        return self.run.log.step(self.job.key(number, "solve"), Proposed, perform)

    def _feedback(self, start: str) -> Feedback:
        candidates, last, say = self.candidates, self.proposed, self.job.task.say
        base, work = self.job.base, without_design(self.run, self.job, start)
        findings = candidates.verdict(start).open if start != base else ()
        advice = (
            self.diagnosed.get(escalation.failure(self.decided[-1]), ()) if self.decided else ()
        )
        feedback = Feedback(
            checks=candidates.checks_on(start),
            findings=tuple(dict.fromkeys((*advice, *findings))),
            so_far=reading.diff(self.run.store, base, work) if work != base else "",
        )
        if last is None:
            return feedback
        if last.attempt.gave_up:
            return replace(feedback, remark=say("brief.you_gave_up"))
        if last.tree != start and last.tree != self.job.base:
            diff = reading.diff(self.run.store, start, last.tree)
            return replace(feedback, set_aside=diff, faults=self.decided[-1].open)
        if self.decided[-1].repeat:
            return replace(feedback, remark=say("brief.changed_nothing"))
        return feedback

    def _judge(self, proposed: Proposed, again: bool) -> Decided:
        """Decide the round. A resumed run takes up the user's answers where it had asked."""
        repeat = not again and self._is_repeat(proposed)
        self.candidates.facts.append(proposed)
        decided = self._decide(proposed, repeat, "decide")
        place = (self.job.scope, proposed.round)
        said = records(self.run.log.events, UserAnswered) if decided.reason == "needs_user" else []
        if answers := [answer for answer in said if (answer.scope, answer.round) == place]:
            self.candidates.facts += answers
            self.run.answers += answers
            decided = self._decide(proposed, False, f"answered{len(answers)}")
        self.decided.append(decided)
        return decided

    def _is_repeat(self, proposed: Proposed) -> bool:
        """An unchanged tree is no repeat if it comes with a new dispute, or a refusal."""
        earlier = of_kind(self.candidates.facts, Proposed)
        heard = {dispute.finding for offer in earlier for dispute in offer.attempt.disputes}
        attempt, known = proposed.attempt, (*self.candidates.trees, self.job.base, self.job.start)
        has_news = attempt.gave_up or any(one.finding not in heard for one in attempt.disputes)
        return proposed.tree in known and not (has_news or attempt.question)

    def _decide(self, proposed: Proposed, repeat: bool, step: str) -> Decided:
        candidates, tree = self.candidates, proposed.tree
        verdict = self._settle(tree)
        gave_up = proposed.attempt.gave_up and not verdict.questions
        waived = verdict.examination.waived if verdict.examination else ()
        decided = Decided(
            scope=self.job.scope,
            round=proposed.round,
            tree=tree,
            best=candidates.best(),
            score=verdict.score,
            converged=verdict.approved and not gave_up,
            reason="gave_up" if gave_up else verdict.reason,
            repeat=repeat and not (verdict.questions or verdict.approved),
            open=() if verdict.approved or verdict.needs_confirming else verdict.scoring,
            reviews=tuple(r for r in candidates.reviews(tree) if r.round == proposed.round),
            waived=tuple(finding.id for finding in waived),
        )
        self.run.log.append(decided, self.job.key(proposed.round, step))
        return decided

    def _settle(self, tree: str) -> Verdict:
        """Gather what `decide` asks for, until it asks for nothing new."""
        asked: set[needs.Need] = set()
        while not asked.issuperset((verdict := self.candidates.verdict(tree)).needs):
            asked.update(verdict.needs)
            self.gatherer.gather(verdict.needs)
        tester = self.job.tester
        if tester and not tester.is_expected and of_kind(self.candidates.facts, TestsWritten):
            self._record_team("staff/tester", has_tester=True)
        return verdict

    def _watch(self, proposed: Proposed) -> Outcome | None:
        """Escalate if the solver is in trouble. Gives an outcome if the job ends here."""
        words, is_last = proposed.attempt.summary, proposed.round == self.run.settings.max_rounds
        if proposed.attempt.gave_up and (is_last or self.job.may_hand_back):
            return self.end("gave_up", words)
        rung = self.escalator.after(proposed, self.decided)
        if rung == "stuck":
            return self.end("gave_up", words) if proposed.attempt.gave_up else self.end("stuck")
        if rung == "tier":
            return replace(self.end("stuck"), escalated=True)
        if not is_last:
            self._diagnose(proposed)
        return None

    def _diagnose(self, proposed: Proposed) -> None:
        """When a failure returns, a reviewer explains it, once. That is advice, not a verdict."""
        *before, last = self.decided
        failure, model = escalation.failure(last), self.run.agents.reviewer_model
        examination = self.candidates.verdict(last.tree).examination
        has_returned = any(escalation.failure(decided) == failure for decided in before)
        if last.reason != "checks_failed" or not has_returned or failure in self.diagnosed:
            return
        if not examination or (model and is_small(model)):
            return
        if all(run.passed for run in examination.checks if not run.holdout):
            return
        self.diagnosed[failure] = ()
        with contextlib.suppress(ReviewerError):
            self.diagnosed[failure] = self._advice(proposed)

    def _advice(self, proposed: Proposed) -> tuple[Finding, ...]:
        facts = self.candidates.facts
        asked = needs.Review(proposed.round, proposed.tree, self.team.reviewers[0].role)
        self.gatherer.gather([asked])
        while True:
            standings = Standings(facts)
            review = standings.of_review(of_kind(facts, Reviewed)[-1])
            if not standings.needs:
                return tuple(upheld(review.findings))
            self.gatherer.gather(standings.needs)
