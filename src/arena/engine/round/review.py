"""Asks one reviewer about one candidate. It sees nothing that the solver said or did."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from arena.agents.asking import is_small
from arena.agents.judging.inquiry import ModelRespondent
from arena.agents.judging.reviewer import CapableReviewer
from arena.agents.small.reviewer import SmallReviewer
from arena.checks.findings.validator import FindingValidator
from arena.core.errors import ArenaError, ReviewerError
from arena.core.events import Began, Claim, Reviewed
from arena.core.evidence import Examination
from arena.core.finding import RESERVED, Finding
from arena.core.protocols import Dossier
from arena.core.result import Requirement
from arena.core.score import THRESHOLD, WEIGHTS
from arena.core.standing import is_shown
from arena.engine import team as teams
from arena.engine.agents import context_of
from arena.engine.context import Run
from arena.engine.job import Job
from arena.engine.reviewer_evidence import screenshots, timed
from arena.engine.round.agent_workspace import AgentWorkspace
from arena.engine.round.reviewer_tree import reviewer_tree
from arena.roles.lessons import Lesson
from arena.roles.relevance import relevant
from arena.roles.staffing import Team
from arena.workspace import reading


@dataclass(frozen=True)
class ReviewStep:
    run: Run
    job: Job
    team: Team
    round: int
    examination: Examination
    # Reviewers' findings in this job so far.
    earlier: tuple[Finding, ...]
    requirements: tuple[Requirement, ...]
    # How many rounds have reviewed this very tree.
    times_seen: int

    def by(self, role: str) -> Reviewed:
        run, job, tree = self.run, self.job, self.examination.tree
        agent = teams.agent_name(run.agents.reviewer, run.agents.reviewer_model)
        run.log.append(Began(scope=job.scope, round=self.round, step="review", who=role))
        step = run.retried(job.key(self.round, "review", role))
        cited = [name for lesson in self._lessons for name in (lesson.id, lesson.text, lesson.rule)]
        validator = FindingValidator(run.store, run.clarified(job.task), job.base, tree, cited)
        claims = validator.claims(self._ask(role, agent, step), self.earlier)
        others = [r for turn in run.state.rounds if turn.scope != job.scope for r in turn.reviews]
        return Reviewed(
            scope=job.scope,
            round=self.round,
            tree=tree,
            reviewer=f"reviewer {role} ({agent})",
            role=role,
            context=context_of(run.agents.reviewer, step),
            small=bool(run.agents.reviewer_model and is_small(run.agents.reviewer_model)),
            saw_pictures=self._sees(),
            claims=tuple(map(_blocking, claims)),
            findings=_findings(r for r in others if r.scope in job.rivals and r.tree == tree),
            inherited=_findings(others if job.is_root else (), shown_only=True),
        )

    def _sees(self) -> bool:
        """An outside reviewer gets the screenshots as files. A small model gets only the first."""
        count, model = (
            len(screenshots(self.examination, self.run.folder)),
            self.run.agents.reviewer_model,
        )
        if self.run.agents.reviewer or model is None:
            return count > 0
        return count > 0 and model.abilities.vision and (count == 1 or not is_small(model))

    @cached_property
    def _lessons(self) -> tuple[Lesson, ...]:
        guidance = self.run.guidance
        work = guidance.work(self.run.store, self.job, self.examination.tree)
        return relevant(guidance.lessons, work)

    def _ask(self, role: str, agent: str, step: str) -> Sequence[Finding]:
        run, job, outsider = self.run, self.job, self.run.agents.reviewer
        run.limits.check()
        tree = self.examination.tree
        tree = reviewer_tree(run.store, run.base, tree, outsider.command) if outsider else tree
        with AgentWorkspace(
            run, job, tree, round=self.round, seat=role, agent=agent, step=step
        ) as desk:
            if outsider is None:
                assert run.agents.reviewer_model
                model = run.recorded(run.agents.reviewer_model, step, role, job.cancel)
                reviewer = (
                    SmallReviewer(model)
                    if is_small(model)
                    else CapableReviewer(ModelRespondent(model))
                )
                return reviewer.review(self._dossier(role), desk)
            try:
                return [_sound(f) for f in outsider.agent.review(self._dossier(role), desk)]
            except ArenaError:
                raise
            except Exception as error:
                cause = f"The reviewer {agent} failed with {type(error).__name__}: {error}"
                raise ReviewerError(cause, "Mend it and run the task again") from error

    def _dossier(self, role: str) -> Dossier:
        run, job, examination = self.run, self.job, self.examination
        changed = tuple(change.path for change in run.store.changes(job.base, examination.tree))
        hired = [one.role for one in teams.reviewing(self.team, job, examination.tree)]
        roles = hired if teams.shares_one_review(run.agents, job) else [role]
        duties = [item for id in roles for item in run.guidance.library.get(id).checklist]
        checks = tuple(check for check in examination.checks if not check.holdout)
        if any("timings" in run.guidance.library.get(id).needs for id in roles):
            checks = timed(checks, run.state.baseline)
        angle = (
            [job.task.say("run.another_angle", count=self.times_seen)] if self.times_seen else []
        )
        if job.design:
            duties.append(job.task.say("tiers.follows_design", design=job.design.path))
        return Dossier(
            task=run.clarified(job.task),
            diff=reading.diff(run.store, job.base, examination.tree),
            changed=changed,
            round=self.round,
            role=teams.prompt(run.guidance, role, job.task, run.agents.reviewer_model),
            checks=checks,
            tests=examination.tests,
            proof=examination.proof,
            notes=examination.notes,
            checklist=(*(lesson.line for lesson in self._lessons), *dict.fromkeys(duties), *angle),
            earlier=self.earlier,
            requirements=self.requirements,
            pictures=screenshots(examination, run.folder),
        )


def _findings(reviews: Iterable[Reviewed], shown_only: bool = False) -> tuple[Finding, ...]:
    found = (finding for review in reviews for finding in review.findings)
    return tuple(f for f in found if not shown_only or is_shown(f))


def _blocking(claim: Claim) -> Claim:
    """The user has refused work for breaking this lesson, however slight a reviewer thinks it."""
    if not claim.cites_lesson or WEIGHTS[claim.finding.severity] >= THRESHOLD:
        return claim
    return replace(claim, finding=replace(claim.finding, severity="P2"))


def _sound(finding: Finding) -> Finding:
    """A reviewer written in Python cannot speak in the program's name."""
    if finding.severity not in WEIGHTS:
        raise ValueError(f"the severity {finding.severity!r} is not P0 to P4")
    is_reserved = finding.kind in RESERVED
    return replace(finding, kind="review") if is_reserved else finding
