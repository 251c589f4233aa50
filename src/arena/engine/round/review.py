"""Independent review of one candidate. Nothing that the solver said or did gets in here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from arena.agents import oracle
from arena.agents.asking import is_small
from arena.agents.reviewer import ModelReviewer
from arena.checks.findings.probes import Prober
from arena.checks.findings.validator import FindingValidator
from arena.core.errors import ArenaError, ReviewerError
from arena.core.events import Began, Reviewed, Stopped
from arena.core.evidence import Examination
from arena.core.finding import CHECK, NO_CHANGE, TAMPERING, Finding, finding_id
from arena.core.protocols import Dossier
from arena.core.record import records
from arena.core.score import WEIGHTS, distinct
from arena.engine import team as teams
from arena.engine.context import Run
from arena.engine.job import Job
from arena.engine.parallel import side_by_side
from arena.engine.reviewer_evidence import timed
from arena.engine.round.agent_workspace import AgentWorkspace
from arena.engine.round.reviewer_tree import reviewer_tree
from arena.roles import lessons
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

    def by_all(self) -> list[Reviewed]:
        roles = [hired.role for hired in teams.panel(self.team, self.run.agents)]
        # A resume with other flags may hire fewer, and must not unsay a review that was given.
        place = (self.job.scope, self.round)
        roles += [r.role for r in self._on_record() if (r.scope, r.round) == place and r.findings]
        reviews = [partial(self.by, role) for role in dict.fromkeys(roles)]
        return side_by_side(reviews, self.run.limits.stop)

    def by(self, role: str) -> Reviewed:
        step = f"{self.job.scope}/{self.round}/review/{role}"
        return self.run.log.step(step, Reviewed, lambda: self._perform(role, step))

    def _perform(self, role: str, step: str) -> Reviewed:
        run, job, tree = self.run, self.job, self.examination.tree
        agent = teams.agent_name(run.agents.reviewer, run.agents.reviewer_model)
        record = Reviewed(scope=job.scope, round=self.round, tree=tree, reviewer=agent, role=agent)
        if agent == teams.PROGRAM:
            return record
        run.log.append(Began(scope=job.scope, round=self.round, step="review", who=role))
        # Replies that were unusable before a stop must not be replayed after it.
        stops = records(run.log.events, Stopped)
        step += "/again" * sum(stop.result.reason == "reviewer" for stop in stops)
        prober = Prober(run.workspace.for_part(job.cancel), job.task, job.base, tree)
        cited = [name for lesson in run.guidance.lessons for name in (lesson.id, lesson.text)]
        validator = FindingValidator(prober, cited, partial(self._predicts, step))
        findings = validator.weigh(self._ask(role, agent, step), self.earlier)
        if role == self.team.reviewers[0].role:
            findings += self._carried(prober)
        name = f"reviewer {role} ({agent})"
        return replace(record, reviewer=name, role=role, findings=distinct(findings))

    def _on_record(self) -> list[Reviewed]:
        return [review for turn in self.run.state.rounds for review in turn.reviews]

    def _carried(self, prober: Prober) -> list[Finding]:
        """A fault shown by a probe, anywhere in the run, stands until that probe passes.

        So does whatever a rival attempt's reviewer said of these very files.
        """
        job, tree = self.job, self.examination.tree
        reviews = [r for r in self._on_record() if job.is_root or r.scope == job.scope]
        findings = (finding for review in reviews for finding in review.findings)
        shown = {f.probe: f for f in findings if f.standing == "confirmed" and f.probe}
        rivals = [r for r in reviews if r.scope in job.rivals and r.tree == tree]
        return [
            *(finding for probe, finding in shown.items() if not prober.passes(probe)),
            *(finding for review in rivals for finding in review.findings),
        ]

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
                return ModelReviewer(model).review(self._dossier(role), desk)
            try:
                return [_sound(f) for f in outsider.agent.review(self._dossier(role), desk)]
            except ArenaError:
                raise
            except Exception as error:
                cause = f"The reviewer {agent} failed with {type(error).__name__}: {error}"
                raise ReviewerError(cause, "Mend it and run the task again") from error

    def _predicts(self, step: str, finding: Finding) -> bool:
        model = self.run.agents.reviewer_model or self.run.agents.solver_model
        # A small model's guess would be no second source.
        if model is None or is_small(model):
            return False
        step = f"{step}/oracle/{finding_id(finding.probe, finding.expected)}"
        recorded = self.run.recorded(model, step, "oracle", self.job.cancel)
        return oracle.predicts(recorded, self.job.task, finding)

    def _dossier(self, role: str) -> Dossier:
        run, job, examination = self.run, self.job, self.examination
        changed = tuple(change.path for change in run.store.changes(job.base, examination.tree))
        roles = [hired.role for hired in self.team.reviewers] if run.agents.reviewer else [role]
        taught = lessons.relevant(run.guidance.lessons, job.task, job.kind, changed)
        duties = (item for id in roles for item in run.guidance.library.get(id).checklist)
        checks = tuple(check for check in examination.checks if not check.holdout)
        if any("timings" in run.guidance.library.get(id).needs for id in roles):
            checks = timed(checks, run.state.baseline)
        return Dossier(
            task=job.task,
            diff=reading.diff(run.store, job.base, examination.tree),
            changed=changed,
            round=self.round,
            role=teams.prompt(run.guidance, role, job.task, run.agents.reviewer_model),
            checks=checks,
            tests=examination.tests,
            proof=examination.proof,
            notes=examination.notes,
            checklist=(*(lesson.line for lesson in taught), *dict.fromkeys(duties)),
            pictures=tuple(
                replace(artifact, path=str(run.folder / artifact.path))
                for check in checks
                for artifact in check.artifacts
                if check.tree == examination.tree and artifact.media_type.startswith("image/")
            ),
        )


def _sound(finding: Finding) -> Finding:
    """A reviewer written in Python cannot speak in the program's name."""
    if finding.severity not in WEIGHTS:
        raise ValueError(f"the severity {finding.severity!r} is not P0 to P4")
    is_reserved = finding.kind in (CHECK, TAMPERING, NO_CHANGE)
    return replace(finding, kind="review") if is_reserved else finding
