"""Turns an outcome into the result that the user reads and the verdict that is signed."""

from dataclasses import replace

from arena.core import wording
from arena.core.errors import ArenaError, CannotJudge
from arena.core.events import Concluded, Stopped
from arena.core.evidence import Examination, Tests
from arena.core.finding import Finding
from arena.core.result import Result
from arena.core.text import excerpt, one_line
from arena.engine.job import Outcome
from arena.journal.views.run_state import RunState
from arena.settings import Settings
from arena.workspace.sandbox import network_of

_HOLDOUT = "(held out)"


def ending(
    state: RunState, settings: Settings, outcome: Outcome, isolation: str
) -> Concluded | Stopped:
    """A run that waits for the user, or met its budget, gets no verdict yet: it can go on."""
    verdict = _concluded(state, settings, outcome, isolation)
    if asked := outcome.asked:
        return Stopped(result=verdict.result, scope=asked.scope, round=asked.round, tree=asked.tree)
    return (
        Stopped(result=verdict.result, tree=verdict.tree) if outcome.reason == "budget" else verdict
    )


def _concluded(state: RunState, settings: Settings, outcome: Outcome, isolation: str) -> Concluded:
    verdict, base = outcome.verdict, state.base
    examination = (verdict and verdict.examination) or Examination(base=base, tree=outcome.tree)
    # Only a verdict on this very tree, against the user's own base, can approve.
    is_whole = (examination.base, examination.tree) == (base, outcome.tree)
    is_approved = outcome.approved and is_whole
    is_answered = outcome.answer is not None and verdict is None
    findings = verdict.findings if verdict else ()
    scoring = verdict.scoring if verdict else ()
    result = Result(
        run=state.run,
        status="approved" if is_approved else "answered" if is_answered else "rejected",
        reason=outcome.reason,
        proof=examination.proof if is_whole else "none",
        proof_by=examination.proof_by if is_whole else None,
        requirements=verdict.requirements if verdict else (),
        questions=verdict.questions if verdict and outcome.asked else (),
        changed_tests=examination.changed_tests,
        summary=excerpt(outcome.summary, 3000),
        message=_message(state, outcome, examination, scoring),
        tier=state.tier,
        rounds=sum(bool(turn.proposed) for turn in state.rounds)
        if state.tier == "complex"
        else outcome.rounds,
        score=verdict.score if verdict else 0,
        isolation=isolation,
        network=network_of(isolation, settings.allow_network) if examination.checks else None,
        tests=examination.tests if verdict and verdict.examination else _as_at_baseline(state),
        findings=findings,
        notes=(*examination.notes, *_notes(state, examination), *outcome.notes),
        usage=state.usage,
        answer=outcome.answer,
    )
    # A receipt travels, and must not carry logs or a holdout's text with it.
    checks = (
        replace(run, output="", command=_HOLDOUT, tests={})
        if run.holdout
        else replace(run, output="")
        for run in examination.checks
    )
    return Concluded(
        result=result,
        task=state.task.text,
        base=base,
        tree=outcome.tree or base,
        checks=tuple(checks),
        reviews=outcome.reviews,
        waived=examination.waived,
        unprotected=settings.unprotect,
        tree_with_tests=outcome.tree_with_tests,
        allowed_failing=settings.allow_failing,
    )


def stopped(state: RunState, error: ArenaError, isolation: str) -> Stopped:
    result = Result(
        run=state.run,
        status="error",
        reason=error.reason if isinstance(error, CannotJudge) else "environment",
        message=str(error),
        tier=state.tier,
        rounds=max((turn.number for turn in state.rounds if turn.proposed), default=0),
        isolation=isolation,
        tests=_as_at_baseline(state),
        usage=state.usage,
    )
    return Stopped(result=result)


def _message(
    state: RunState, outcome: Outcome, examination: Examination, scoring: tuple[Finding, ...]
) -> str:
    task, detail = state.task, one_line(outcome.detail, 600)
    if outcome.approved:
        return wording.proof(examination.proof, task)
    if outcome.answer is not None:
        return task.say("run.one_call_not")
    if outcome.reason == "budget":
        return detail
    if outcome.reason == "no_change" and detail:
        detail = task.say("run.solver_said") + detail
    if not detail and scoring and outcome.reason != "no_change":
        detail = one_line(scoring[0].title)
    reason = wording.reason(outcome.reason, task)
    return reason[0].upper() + reason[1:] + (task.say("run.separator") + detail if detail else "")


def _notes(state: RunState, examination: Examination) -> list[str]:
    say, ran = state.task.say, {run.command for run in examination.checks}
    found = dict.fromkeys(c for staffed in state.staff.values() for c in staffed.found if c in ran)
    notes = [say("run.found_project_own", c=c) for c in found]
    notes += [
        say("run.waived") + " ".join(filter(None, (f.id, f.title, f.ruling and f"({f.ruling})")))
        for f in examination.waived
    ]
    return notes


def _as_at_baseline(state: RunState) -> Tests:
    runs = state.baseline.checks if state.baseline else ()
    return Tests(still_failing=tuple(test for run in runs for test in run.failing))
