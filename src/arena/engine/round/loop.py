"""The round: solver, checks, review, verdict, again until the job converges or must end.

Each step has a key in the journal. A resumed run goes through this same code and is handed the
recorded result of every step that finished.
"""

import contextlib
from dataclasses import replace

from arena.agents.asking import is_small
from arena.core.errors import OverBudget, ReviewerError
from arena.core.events import Began, Decided, Escalated, Examined, Proposed
from arena.core.evidence import Examination
from arena.core.finding import Finding, upheld
from arena.core.result import Reason
from arena.core.verdict import Verdict
from arena.engine import team as teams
from arena.engine.context import Run
from arena.engine.job import Job, Outcome
from arena.engine.round import escalation
from arena.engine.round.brief import Feedback
from arena.engine.round.candidates import Candidates
from arena.engine.round.examiner import Examiner
from arena.engine.round.review import ReviewStep
from arena.engine.round.solving import Seat, solve
from arena.workspace import reading


def carry_out(run: Run, job: Job) -> Outcome:
    rounds = _Rounds(run, job)
    try:
        with run.limits.timed():
            return rounds.play()
    except OverBudget as error:
        return rounds.end("budget", str(error))


class _Rounds:
    def __init__(self, run: Run, job: Job) -> None:
        self.run, self.job = run, job
        self.examiner = Examiner(run, job)
        self.team = teams.hire(run.guidance, run.settings, job)
        self.candidates = Candidates(job, self.examiner, len(teams.panel(self.team, run.agents)))
        self.seat = Seat(self.team.solver.role, run.agents.solver_model, job.fresh)
        self.decided: list[Decided] = []
        self.climbed: list[Escalated] = []
        self.diagnosed: dict[frozenset[str], tuple[Finding, ...]] = {}
        self.proposed: Proposed | None = None

    def play(self) -> Outcome:
        run, job = self.run, self.job
        run.log.append(teams.staffed(self.team, run.agents, run.guidance, job), self._key("staff"))
        _ = self.examiner.baseline
        has_solver = bool(run.agents.solver or run.agents.solver_model)
        confirming: str | None = None
        for number in range(1, run.settings.max_rounds + 1):
            as_it_is = confirming or (job.start if number == 1 and job.judge_first else None)
            if as_it_is is None and not has_solver:
                break
            self.proposed = proposed = self._propose(number, as_it_is)
            decided = self._judge(proposed, again=as_it_is is not None)
            verdict = self.candidates.verdict(proposed.tree)
            if decided.converged:
                return self.end("converged", tree=proposed.tree)
            is_clean = verdict.needs_confirming and not proposed.attempt.gave_up
            confirming = proposed.tree if is_clean else None
            if as_it_is is None and not is_clean and (outcome := self._watch(proposed)):
                return outcome
        if confirming:
            say = job.task.say
            return self.end("budget", say("run.no_round_left"))
        return self.end(None)

    def end(self, reason: Reason | None, detail: str = "", tree: str | None = None) -> Outcome:
        """With no reason, the best candidate's own fault is the reason."""
        tree = tree or self.candidates.best()
        verdict = self.candidates.verdict(tree)
        if reason is None or (reason == "stuck" and verdict.reason in ("no_change", "tampering")):
            reason = verdict.reason
        if reason == "no_change" and self.proposed:
            detail = self.proposed.attempt.summary
        return Outcome(
            tree=tree,
            reason=reason,
            verdict=verdict,
            reviews=tuple(review for review in self.candidates.reviews if review.tree == tree),
            detail=detail,
            notes=self._caveats(verdict),
            rounds=self.proposed.round if self.proposed else 0,
        )

    def _caveats(self, verdict: Verdict) -> tuple[str, ...]:
        """Also where tests were fixed: a wrong rule can fit them all."""
        model = self.run.agents.reviewer_model
        if not (verdict.approved and model and is_small(model)):
            return ()
        return (self.job.task.say("run.small_review"),)

    def _key(self, *parts: object) -> str:
        return "/".join(map(str, (self.job.scope, *parts)))

    def _propose(self, number: int, as_it_is: str | None) -> Proposed:
        def perform() -> Proposed:
            if as_it_is is not None:
                return Proposed(scope=self.job.scope, round=number, tree=as_it_is, author="given")
            is_afresh = bool(self.climbed) and self.climbed[-1].round == number - 1
            start = self.candidates.next_start(is_afresh)
            return solve(self.run, self.job, self.seat, number, start, self._feedback(start))

        return self.run.log.step(self._key(number, "solve"), Proposed, perform)

    def _feedback(self, start: str) -> Feedback:
        candidates, last, say = self.candidates, self.proposed, self.job.task.say
        findings = candidates.verdict(start).scoring if start != self.job.base else ()
        advice = (
            self.diagnosed.get(escalation.failure(self.decided[-1]), ()) if self.decided else ()
        )
        feedback = Feedback(
            checks=candidates.checks_on(start),
            findings=tuple(dict.fromkeys((*advice, *findings))),
            continues=start != self.job.base,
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
        """A tree that was judged is not judged again, except to confirm it."""
        job, candidates, tree = self.job, self.candidates, proposed.tree
        gave_up, is_new = proposed.attempt.gave_up, tree not in candidates.trees
        repeat = not (again or gave_up) and (not is_new or tree in (job.base, job.start))
        candidates.steps.append(proposed)
        if (again or is_new) and not gave_up:
            examination = self._examine(proposed)
            if examination.passed:
                candidates.steps += self._review(proposed.round, examination).by_all()
        verdict = candidates.verdict(tree)
        decided = Decided(
            scope=job.scope,
            round=proposed.round,
            tree=tree,
            best=candidates.best(),
            score=verdict.score,
            converged=verdict.approved and not gave_up,
            reason="gave_up" if gave_up else verdict.reason,
            repeat=repeat,
            open=() if verdict.approved or verdict.needs_confirming else verdict.scoring,
        )
        self.run.log.append(decided, self._key(proposed.round, "decide"))
        self.decided.append(decided)
        return decided

    def _examine(self, proposed: Proposed) -> Examination:
        scope, number = self.job.scope, proposed.round

        def perform() -> Examined:
            who = ", ".join(self.examiner.required(proposed.tree))
            self.run.log.append(Began(scope=scope, round=number, step="check", who=who))
            examination = self.examiner.examine(proposed.tree, f"{scope}-{number}")
            return Examined(scope=scope, round=number, examination=examination)

        examined = self.run.log.step(self._key(number, "examine"), Examined, perform)
        self.candidates.steps.append(examined)
        return examined.examination

    def _review(self, number: int, examination: Examination) -> ReviewStep:
        return ReviewStep(
            self.run, self.job, self.team, number, examination, self.candidates.findings
        )

    def _watch(self, proposed: Proposed) -> Outcome | None:
        """The monitor's turn. It gives an outcome if the job ends here."""
        model, words = self.seat.model, proposed.attempt.summary
        signal = escalation.signal(
            proposed, self.decided, self.climbed, bool(model and is_small(model))
        )
        is_last = proposed.round == self.run.settings.max_rounds
        if proposed.attempt.gave_up and is_last:
            return self.end("gave_up", words)
        if model is None and signal != "gave_up":
            is_stuck = sum(d.repeat for d in self.decided) >= escalation.MOST_REPEATS
            signal = "repeat" if is_stuck else None
        rung = self._climb(proposed.round, signal, is_last) if signal else None
        if rung == "stuck":
            return self.end("gave_up", words) if signal == "gave_up" else self.end("stuck")
        if rung == "tier":
            return replace(self.end("stuck"), escalated=True)
        if not is_last:
            self._diagnose(proposed)
        return None

    def _climb(self, number: int, signal: str, is_last: bool) -> escalation.Rung | None:
        run, job, seat = self.run, self.job, self.seat
        rung = self._ladder().next(self.climbed, signal) if seat.model else "stuck"
        if rung != "stuck" and is_last:
            # No round is left to climb in. Only repeating itself after a climb makes it stuck.
            if signal != "repeat" or not self.climbed:
                return None
            rung = "stuck"
        if rung == "stuck" and signal == "failed":
            return None
        to = {"tier": "complex"}.get(rung, "")
        if rung == "role" and self.team.understudy:
            seat.role = to = self.team.understudy.role
        if rung == "model" and run.agents.strong_model:
            seat.model, seat.fresh, to = run.agents.strong_model, -1, run.agents.strong_model.spec
        seat.fresh += 1
        why = escalation.why(signal, job.task)
        step = Escalated(scope=job.scope, round=number, step=rung, signal=signal, why=why, to=to)
        run.log.append(step, self._key(number, "escalate", rung))
        self.climbed.append(step)
        if rung == "tier" and not (job.replan and job.replan()):
            return self._climb(number, signal, is_last)
        return rung

    def _ladder(self) -> escalation.Ladder:
        agents = self.run.agents
        small = bool(agents.solver_model and is_small(agents.solver_model))
        return escalation.Ladder.of(
            rounds=self.run.settings.max_rounds,
            small=small,
            role=self.team.understudy is not None,
            model=agents.strong_model is not None,
            tier=self.job.replan is not None and not small,
            soft=self.job.soft,
        )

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
            review = self._review(proposed.round, examination).by(self.team.reviewers[0].role)
            located = upheld(review.findings)
            self.diagnosed[failure] = tuple(located)
