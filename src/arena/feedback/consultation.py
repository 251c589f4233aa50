"""Puts rejected work, with its evidence, before the run's own model or agent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from arena.agents import trainer
from arena.agents.trainer import Case, Draft
from arena.core.errors import ArenaError, Cancelled
from arena.core.events import Concluded
from arena.core.evidence import Artifact
from arena.core.finding import finding_id
from arena.core.text import excerpt, one_line
from arena.engine import team as teams
from arena.engine.context import Run
from arena.engine.guidance import Guidance
from arena.engine.job import Job
from arena.engine.round.agent_workspace import AgentWorkspace
from arena.roles.lessons import Lesson
from arena.roles.relevance import Work, relevant
from arena.system.secrets import ANY_MASK, masked_output, without_secrets
from arena.workspace import reading

TRAINER = "trainer"


class _Workspace(AgentWorkspace):
    def note(self, text: str) -> None:
        """Drop the note, which would show as a step of a run that is over."""


@dataclass(frozen=True)
class Consultation:
    # Its model or agent is asked, and it is charged. The trainer reads and runs its work.
    run: Run
    verdict: Concluded
    guidance: Guidance

    def on_rejection(self, reason: str, work: Work, pictures: Sequence[Artifact]) -> Draft | None:
        earlier = relevant(self.guidance.lessons, work)
        case = self._case(self.verdict, reason)
        return self._ask(replace(case, pictures=tuple(pictures), earlier=earlier))

    def on_redo(
        self, rejected: Concluded, lesson: Lesson, pictures: Sequence[Artifact]
    ) -> Draft | None:
        case, mended = self._case(rejected, lesson.text), masked_output(self._mended(rejected))
        return self._ask(replace(case, pictures=tuple(pictures), lesson=lesson, mended=mended))

    def _case(self, rejected: Concluded, reason: str) -> Case:
        """Describe the rejected work, masked: it may hold the secret that it was rejected for."""
        run = self.run
        diff = reading.diff(run.store, rejected.base, rejected.tree) if rejected.base else ""
        return Case(
            task=replace(run.task, text=without_secrets(run.task.text), materials=()),
            reason=reason,
            work=masked_output(diff or rejected.result.answer or ""),
            evidence=masked_output(_evidence(rejected)),
            project_files=[*run.store.files(rejected.tree)] if rejected.base else (),
            reviewers={role.id: role.description for role in self.guidance.reviewers},
        )

    def _mended(self, rejected: Concluded) -> str:
        """Give the diff from the rejected work to the redo, less the user's own changes."""
        store, accepted = self.run.store, self.verdict
        if not (rejected.base and accepted.base):
            return accepted.result.answer or self._case(accepted, "").work
        paths = {c.path for one in (rejected, accepted) for c in store.changes(one.base, one.tree)}
        now = store.files(accepted.tree)
        redone = store.compose(rejected.tree, {path: now.get(path) for path in paths})
        return reading.diff(store, rejected.tree, redone)

    def _ask(self, case: Case) -> Draft | None:
        run, seat = self.run, self.run.agents.adviser
        if seat is None:
            return None
        run.notify(run.task.say("training.asking", who=seat.name))
        # The same question, put again after a kill, is not paid for again.
        step = f"lesson/{len(run.state.judgements)}/{finding_id(case.reason)}"
        base, cancel = self.verdict.base or run.store.empty, run.limits.cancel
        job = Job(task=case.task, kind="code", cancel=cancel, base=base, start=base)
        role = teams.prompt(self.guidance, TRAINER, case.task, None)
        respondent, tree = run.respondent(seat.holder, step, TRAINER, cancel), self.verdict.tree
        try:
            run.limits.check()
            with (
                run.limits.timed(),
                _Workspace(
                    run, job, tree or base, seat=TRAINER, agent=seat.name, step=step
                ) as desk,
            ):
                return _without_secrets(trainer.draft(respondent, desk, role, case))
        except Cancelled:
            raise
        except ArenaError as error:
            run.notify(run.task.say("training.no_rule", cause=error.cause))
            return None


def _evidence(verdict: Concluded) -> str:
    lines = [f"Arena's verdict was: {verdict.result.status}."]
    for run in (run for run in verdict.checks if not run.holdout):
        lines.append(f"`{one_line(run.command)}` {'passed' if run.passed else 'failed'}.")
        lines += [f"{name}: {value}" for name, value in run.measurements.items()]
        lines += [] if run.passed else [excerpt(run.output, 600)]
    for review in verdict.reviews:
        found = "; ".join(finding.title for finding in review.findings)
        lines.append(f"{review.role} found: {found or 'nothing'}")
    return "\n".join(lines)


def _without_secrets(draft: Draft) -> Draft:
    """Mask a draft, since a lesson is committed. A check that holds a secret is dropped."""
    is_usable = draft.check and not ANY_MASK.search(without_secrets(draft.check))
    return replace(
        draft,
        rule=masked_output(draft.rule),
        files=tuple(glob for glob in draft.files if glob == without_secrets(glob)),
        about=tuple(map(masked_output, draft.about)),
        check=draft.check if is_usable else None,
        question=masked_output(draft.question),
    )
