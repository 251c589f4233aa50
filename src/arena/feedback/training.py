"""Records the user's acceptance or rejection of a run, and writes a rejection's lesson."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from arena.agents.trainer import Advice, advise
from arena.core.errors import ArenaError, Cancelled, UsageError
from arena.core.events import Concluded, Judged
from arena.core.finding import finding_id
from arena.core.text import one_line, printable
from arena.engine import team as teams
from arena.engine.agents import Objects
from arena.engine.context import Run, Watch
from arena.engine.execution import open_run
from arena.engine.guidance import Guidance, Taught, lessons_log
from arena.engine.storage.run_store import RunStore
from arena.feedback.admission import Admission
from arena.feedback.lesson_scope import drawn_from, fit_in
from arena.journal.log import Log
from arena.journal.views.run_state import RunState
from arena.roles import lessons as files
from arena.roles.blame import answerable
from arena.roles.lessons import Lesson
from arena.roles.library import working_files
from arena.settings import restore
from arena.system.files import write_whole
from arena.system.secrets import without_secrets
from arena.workspace import reading

MAX_REASON = 4000
_ACCEPTED_TRIED = 5
_TRAINER = "team-architect"


@dataclass(frozen=True, kw_only=True)
class Teaching:
    run: str
    reviewer: str
    # The reviewer's version, with this lesson.
    version: int
    lesson: str
    path: str
    check: str | None
    # It said the same as an earlier lesson, which took it in.
    merged: bool
    # Accepted runs on whose work the check fails too.
    flagged: tuple[str, ...] = ()
    # A model's draft of a check that nobody confirmed. It is not in force.
    draft: str | None = None


def accept(run_store: RunStore, run: str) -> str:
    log, _ = _finished(run_store, run)
    _record(run_store, log, Judged(accepted=True))
    return log.run


def reject(
    run_store: RunStore,
    run: str,
    reason: str,
    check: str | None = None,
    *,
    confirm: Callable[[str], bool] = lambda _: False,
    notify: Callable[[str], None] = lambda _: None,
) -> Teaching:
    """Record a rejection and its lesson, or nothing if the check does not fail on the work."""
    reason = _checked(reason)
    log, verdict = _finished(run_store, run)
    guidance = _guidance(run_store, notify)
    with run_store.owning(log.run):
        past = _reopen(run_store, log, notify)
        admission = Admission(past)
        is_general = _admit(admission, check, verdict) if check is not None else True
        check = check or admission.built_in(reason, verdict)
        advice = _advice(past, guidance, reason)
        draft = None if check or not advice else advice.check
        if draft and confirm(draft):
            is_general, check, draft = _admit(admission, draft, verdict), draft, None
        reviewer = advice.reviewer if advice else _by_duty(past, guidance, reason)
        flagged = tuple(_contradicted(run_store, admission, check)) if check else ()
        new = drawn_from(past, verdict, reason, reviewer, check, is_general)
        lesson, merged = fit_in(guidance.lessons, new)
        path = _write(run_store, lesson)
        word = Judged(accepted=False, reason=reason, reviewer=lesson.reviewer, lesson=lesson.id)
        _record(run_store, log, word)
    return Teaching(
        run=log.run,
        reviewer=lesson.reviewer,
        version=_guidance(run_store).version_of(lesson.reviewer),
        lesson=lesson.id,
        path=path,
        check=lesson.check,
        merged=merged,
        flagged=flagged,
        draft=draft,
    )


def lessons(run_store: RunStore) -> tuple[Lesson, ...]:
    """List the project's lessons, retired ones too."""
    return files.load(working_files(run_store.project.root))


def retire(run_store: RunStore, id: str) -> Lesson:
    known = lessons(run_store)
    found = [x for x in known if x.id == id] or [x for x in known if id and x.id.startswith(id)]
    if len(found) != 1:
        cause = (
            f"More than one lesson starts with {id!r}" if found else f"There is no lesson {id!r}"
        )
        raise UsageError(cause, "See `arena lessons`")
    _write(run_store, retired := replace(found[0], retired=True))
    return retired


def _guidance(run_store: RunStore, notify: Callable[[str], None] = lambda _: None) -> Guidance:
    """A mistyped lesson stops a run, which must obey it. It need not stop a rejection."""
    sound, faults = files.readable(working_files(run_store.project.root))
    for fault in faults.values():
        notify(fault)
    return Guidance(run_store.home, sound)


def _checked(reason: str) -> str:
    reason = without_secrets(printable(reason)).strip()
    if not reason or len(reason) > MAX_REASON:
        cause = f"The reason is over {MAX_REASON:,} characters" if reason else "The reason is empty"
        raise UsageError(cause, "Say in a sentence or two what is wrong")
    return reason


def _finished(run_store: RunStore, run: str) -> tuple[Log, Concluded]:
    log = run_store.log(run)
    if (verdict := RunState(log.events).concluded) is None:
        raise UsageError(f"Run {log.run} has no verdict yet", f"Run `arena resume {log.run}` first")
    return log, verdict


def _reopen(run_store: RunStore, log: Log, notify: Callable[[str], None]) -> Run:
    state = RunState(log.events)
    run_store.store(state)
    settings, watch = restore(state.settings, {}, run_store.local), Watch(notify=notify)
    try:
        return open_run(run_store, log, state, settings, Objects(), watch)
    except ArenaError:
        # Its model cannot be had now, and a rejection does not need one.
        bare = replace(settings, model=None, reviewer_model=None, strong_model=None, base_url=None)
        return open_run(run_store, log, state, bare, Objects(), watch)


def _record(run_store: RunStore, log: Log, word: Judged) -> None:
    log.append_after(lambda _: word)
    run_store.write_whiteboard(RunState(log.events))


def _admit(admission: Admission, check: str, verdict: Concluded) -> bool:
    """Raise unless the check fails on the work. Return True if it passed before, so is general."""
    if not check.strip() or not verdict.base:
        cause = "--check is empty" if verdict.base else "That run has no files to try a check on"
        raise UsageError(cause, "Reject it without --check")
    showing = admission.trial(check, verdict)
    if showing.on_work.passed or showing.on_work.timed_out:
        did = "passes" if showing.on_work.passed else "runs out of time"
        raise UsageError(
            f"`{one_line(check)}` {did} on the rejected work, so it would not have caught it",
            "Give a check that fails on that work, or none",
        )
    return showing.on_base.passed


def _advice(past: Run, guidance: Guidance, reason: str) -> Advice | None:
    used = {model for _, model in past.state.spending}
    model = next((m for m in (past.agents.reviewer_model, past.agents.solver_model) if m), None)
    if model is None or model.spec not in used:
        return None
    duties = {role.id: role.description for role in guidance.reviewers}
    role = teams.prompt(guidance, _TRAINER, past.task, model)
    verdict = past.state.concluded
    diff = reading.diff(past.store, verdict.base, verdict.tree) if verdict and verdict.base else ""
    # The same rejection, given again after a kill, is not paid for again.
    step = f"lesson/{len(past.state.judgements)}/{finding_id(reason)}"
    recorded = past.recorded(model, step, _TRAINER)
    try:
        return advise(recorded, role, past.task, diff, reason, duties)
    except Cancelled:
        raise
    except ArenaError as error:
        past.notify(f"{error.cause}; going by the roles' stated duties.")
        return None


def _by_duty(past: Run, guidance: Guidance, reason: str) -> str:
    present = [member.role for staffed in past.state.staff.values() for member in staffed.members]
    return answerable(guidance.reviewers, reason, present)


def _contradicted(run_store: RunStore, admission: Admission, check: str) -> Iterator[str]:
    others = (s for s in run_store.journal.summaries() if s.accepted and s.tier != "simple")
    for summary in [s for s in others if s.run != admission.run.log.run][:_ACCEPTED_TRIED]:
        with contextlib.suppress(UsageError):
            log, verdict = _finished(run_store, summary.run)
            run_store.store(RunState(log.events))
            if not admission.trial(check, verdict).on_work.passed:
                yield summary.run


def _write(run_store: RunStore, lesson: Lesson) -> str:
    root = run_store.project.root
    run_store.project.prepare_state()
    sound, faults = files.readable(working_files(root))
    if (path := files.paths(sound).get(lesson.id, lesson.path)) in faults:
        raise UsageError(faults[path])
    text = files.render(lesson)
    write_whole(root / path, text.encode())
    lessons_log(run_store.journal).append_after(lambda _: Taught(path=path, text=text))
    return path
