"""Rewrites a lesson's rule from the difference between rejected work and its accepted redo."""

from collections.abc import Callable
from dataclasses import replace

from arena.agents.judging.inquiry import MOST_PICTURES
from arena.core.events import Concluded
from arena.engine.storage.run_store import RunStore
from arena.feedback import lesson_files, lesson_scope
from arena.feedback.admission import Admission, screenshots
from arena.feedback.consultation import Consultation
from arena.feedback.past_run import Trainer, reopened
from arena.journal.log import Log
from arena.journal.views.run_state import RunState
from arena.roles import globs
from arena.roles.lessons import Lesson

# Of the pictures that one conversation holds, each side gets half.
_PICTURES_A_SIDE = MOST_PICTURES // 2


def sharpen(
    run_store: RunStore,
    log: Log,
    verdict: Concluded,
    trainer: Trainer,
    notify: Callable[[str], None],
) -> Lesson | None:
    """Return the lesson as rewritten, or None if the run redoes nothing or nobody can be asked."""
    if (before := _redone(run_store, RunState(log.events))) is None:
        return None
    assert before.refusal and before.concluded
    guidance = lesson_files.guidance(run_store)
    lesson = next((x for x in guidance.lessons if x.id == before.refusal.lesson), None)
    # A lesson that the user has edited is theirs, and one from another run rests on other work.
    if not lesson or lesson.run != before.run or not lesson_files.is_as_written(run_store, lesson):
        return None
    run_store.store(before)
    with reopened(run_store, log, trainer, notify) as past:
        if past.agents.adviser is None:
            return None
        sides = {
            "rejected": screenshots(before.concluded.checks, past.project.run_folder(before.run)),
            "accepted": Admission(past).pictures(verdict),
        }
        pictures = [
            replace(picture, name=f"{side}: {picture.name}")
            for side, taken in sides.items()
            for picture in taken[-_PICTURES_A_SIDE:]
        ]
        draft = Consultation(past, verdict, guidance).on_redo(before.concluded, lesson, pictures)
        if draft is None or not draft.rule:
            return None
        work = lesson_scope.work_of(past, verdict)
    sharper = lesson_scope.as_drafted(lesson, draft, work)
    if lesson.check:
        # The check was admitted for these files, and the trainer cannot move it.
        kinds = sharper.kinds if globs.are_exact(lesson.files) else lesson.kinds
        sharper = replace(lesson, rule=draft.rule, kinds=kinds)
    lesson_files.write(run_store, sharper)
    return sharper


def _redone(run_store: RunStore, state: RunState) -> RunState | None:
    """Find the rejected run that this one redoes: its parent, or the last of the same task."""
    earlier = state.started.parent
    if not earlier and state.task.text:
        runs = run_store.journal.summaries()
        own = next(run for run in runs if run.run == state.run)
        rejected = (run for run in runs if run.accepted is False and run.started < own.started)
        earlier = next((run.run for run in rejected if run.task == own.task), None)
    events = run_store.journal.log(earlier).events if earlier else []
    before = RunState(events) if events else None
    is_redone = before and before.refusal and (not before.tree or before.tree != state.tree)
    return before if is_redone else None
