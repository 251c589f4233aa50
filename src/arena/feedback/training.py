"""Records the user's acceptance or rejection of a run, and writes a rejection's lesson."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from arena.agents.trainer import Draft
from arena.core.errors import CannotJudge, UsageError
from arena.core.events import Concluded, Judged
from arena.core.text import HAN, printable
from arena.engine.context import Run
from arena.engine.guidance import Guidance
from arena.engine.storage.run_store import RunStore
from arena.feedback import lesson_files, lesson_scope
from arena.feedback.admission import Admission, Admitted
from arena.feedback.consultation import Consultation
from arena.feedback.past_run import Trainer, finished, reopened
from arena.feedback.sharpening import sharpen
from arena.journal.log import Log
from arena.journal.views.run_state import RunState
from arena.roles.blame import answerable
from arena.roles.lessons import Lesson, lesson_id
from arena.roles.relevance import Work
from arena.roles.staffing import CHIEF
from arena.system.secrets import without_secrets

MAX_REASON = 4000
_ACCEPTED_TRIED = 5
_LOOKS = "evidence-collector"
# With no trainer to read it, a reason of this many words or fewer is taken not to name the fault.
_TERSE = 4


@dataclass(frozen=True, kw_only=True)
class User:
    """How to reach whoever judges the run. By default nobody is there to answer."""

    confirm: Callable[[str], bool] = lambda _: False
    ask: Callable[[str], str] = lambda _: ""
    notify: Callable[[str], None] = lambda _: None
    trainer: Trainer = field(default_factory=Trainer)


_ABSENT = User()


@dataclass(frozen=True, kw_only=True)
class Teaching:
    run: str
    reviewer: str
    # The reviewer's version, with this lesson.
    version: int
    lesson: str
    path: str
    # The trainer's checklist item. Empty where the user's words stand alone.
    rule: str
    check: str | None
    # It said the same as an earlier lesson, which took it in.
    merged: bool
    # Accepted runs on whose work the check fails too.
    flagged: tuple[str, ...] = ()
    # A model's draft of a check that nobody confirmed. It is not in force.
    draft: str | None = None


def accept(run_store: RunStore, run: str, user: User = _ABSENT) -> tuple[str, Lesson | None]:
    """Record an acceptance. Return the run's id, and the lesson that its work has sharpened."""
    log, verdict = finished(run_store, run)
    state, sharper = RunState(log.events), None
    try:
        if not any(word.accepted for word in state.judgements):
            sharper = sharpen(run_store, log, verdict, user.trainer, user.notify)
    except (UsageError, CannotJudge) as error:
        if user.trainer.is_named:
            raise
        user.notify(state.task.say("training.no_rule", cause=error.cause))
    _record(run_store, log, Judged(accepted=True))
    return log.run, sharper


def reject(
    run_store: RunStore, run: str, reason: str, check: str | None = None, user: User = _ABSENT
) -> Teaching:
    """Record a rejection and its lesson, or nothing if the check does not fail on the work."""
    _checked(reason)
    log, verdict = finished(run_store, run)
    guidance = lesson_files.guidance(run_store, user.notify)
    with reopened(run_store, log, user.trainer, user.notify) as past:
        admission, work = Admission(past), lesson_scope.work_of(past, verdict)
        rejection = _Rejection(past, verdict, work, guidance, admission, user)
        given = None if check is None else admission.given(check, verdict)
        reason, draft = rejection.understood(_checked(reason), is_explained=bool(given))
        admitted, unconfirmed = (given, None) if given else rejection.check_for(draft)
        new = rejection.lesson(reason, draft, admitted, is_checked=bool(given))
        flagged = tuple(_contradicted(run_store, admission, new.check)) if new.check else ()
        same_as = draft.same_as if draft else ""
        lesson, merged = lesson_scope.fit_in(guidance.all_lessons, new, same_as)
        path = lesson_files.write(run_store, lesson)
        word = Judged(accepted=False, reason=reason, reviewer=lesson.reviewer, lesson=lesson.id)
        _record(run_store, log, word)
    return Teaching(
        run=log.run,
        reviewer=lesson.reviewer,
        version=lesson_files.guidance(run_store).version_of(lesson.reviewer),
        lesson=lesson.id,
        path=path,
        rule=lesson.rule,
        check=lesson.check,
        merged=merged,
        flagged=flagged,
        draft=unconfirmed,
    )


@dataclass(frozen=True)
class _Rejection:
    past: Run
    verdict: Concluded
    work: Work
    guidance: Guidance
    admission: Admission
    user: User

    def understood(self, reason: str, is_explained: bool) -> tuple[str, Draft | None]:
        """Draft the rule. Where the words do not say what is wrong, the user is asked once."""
        draft = self._drafted(reason)
        is_terse = len(re.findall(rf"[{HAN}]|[^\s{HAN}]+", reason)) <= _TERSE
        question = draft.question if draft else self.past.task.say("training.what") * is_terse
        with self.past.limits.paused():
            answer = self.user.ask(question).strip() if question and not is_explained else ""
        if not answer:
            return reason, draft
        reason = _checked(f"{reason}\n{answer}"[:MAX_REASON])
        return reason, draft and (self._drafted(reason) or replace(draft, rule=""))

    def check_for(self, draft: Draft | None) -> tuple[Admitted | None, str | None]:
        """Return the lesson's check, or else a drafted one that the user has not confirmed."""
        if draft is None or (not draft.rule and not draft.check):
            return self.admission.built_in(self.verdict), None
        tried = self.admission.drafted(draft.check, self.verdict) if draft.check else None
        if tried is None or tried.is_built_in:
            return tried, None
        with self.past.limits.paused():
            return (tried, None) if self.user.confirm(tried.command) else (None, tried.command)

    def lesson(
        self, reason: str, draft: Draft | None, check: Admitted | None, is_checked: bool
    ) -> Lesson:
        lesson = Lesson(
            id=lesson_id(reason),
            text=reason,
            reviewer=draft.reviewer if draft else self._by_duty(reason),
            check=check.command if check else None,
            run=self.past.log.run,
        )
        if draft and draft.rule:
            lesson = lesson_scope.as_drafted(lesson, draft, self.work)
        else:
            lesson = lesson_scope.as_worded(lesson, self.work, is_general=is_checked)
        return lesson_scope.tied(lesson, self.work) if check and check.failed_before else lesson

    def _drafted(self, reason: str) -> Draft | None:
        if self.past.agents.adviser is None:
            return None
        consultation = Consultation(self.past, self.verdict, self.guidance)
        return consultation.on_rejection(reason, self.work, self.admission.pictures(self.verdict))

    def _by_duty(self, reason: str) -> str:
        teams = self.past.state.staff.values()
        present = [member.role for staffed in teams for member in staffed.members]
        otherwise = _LOOKS if self.admission.pictures(self.verdict) else CHIEF
        return answerable(self.guidance.reviewers, reason, present, otherwise)


def _checked(reason: str) -> str:
    reason = without_secrets(printable(reason)).strip()
    if not reason or len(reason) > MAX_REASON:
        cause = f"The reason is over {MAX_REASON:,} characters" if reason else "The reason is empty"
        raise UsageError(cause, "Say in a sentence or two what is wrong")
    return reason


def _record(run_store: RunStore, log: Log, word: Judged) -> None:
    log.append_after(lambda _: word)
    run_store.write_whiteboard(RunState(log.events))


def _contradicted(run_store: RunStore, admission: Admission, check: str) -> Iterator[str]:
    others = (s for s in run_store.journal.summaries() if s.accepted and s.tier != "simple")
    for summary in [s for s in others if s.run != admission.run.log.run][:_ACCEPTED_TRIED]:
        with contextlib.suppress(UsageError):
            log, verdict = finished(run_store, summary.run)
            run_store.store(RunState(log.events))
            if not admission.trial(check, verdict).on_work.passed:
                yield summary.run
