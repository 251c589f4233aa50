"""From an outcome to the result that the user reads, and the verdict that is signed."""

from dataclasses import replace

from arena.core import wording
from arena.core.errors import ArenaError, CannotJudge
from arena.core.events import Concluded, Stopped
from arena.core.evidence import Examination, Tests
from arena.core.finding import Finding
from arena.core.result import Result
from arena.core.text import one_line
from arena.engine.job import Outcome
from arena.journal.story import Story
from arena.settings import Settings

_HOLDOUT = "(held out)"


def concluded(story: Story, settings: Settings, outcome: Outcome, isolation: str) -> Concluded:
    verdict, base = outcome.verdict, story.base
    examination = (verdict and verdict.examination) or Examination(base=base, tree=outcome.tree)
    # Only a verdict on this very tree, against the user's own base, can approve.
    is_whole = (examination.base, examination.tree) == (base, outcome.tree)
    is_approved = outcome.approved and is_whole
    is_answered = outcome.answer is not None and verdict is None
    findings = verdict.findings if verdict else ()
    scoring = verdict.scoring if verdict else ()
    result = Result(
        run=story.run,
        status="approved" if is_approved else "answered" if is_answered else "rejected",
        reason=outcome.reason,
        proof=examination.proof if is_whole else "none",
        message=_message(story, outcome, examination, scoring),
        tier=story.tier,
        rounds=sum(bool(turn.proposed) for turn in story.rounds)
        if story.tier == "complex"
        else outcome.rounds,
        score=verdict.score if verdict else 0,
        isolation=isolation,
        tests=examination.tests if verdict and verdict.examination else _as_at_baseline(story),
        findings=findings,
        notes=(*examination.notes, *_notes(story, examination), *outcome.notes),
        usage=story.usage,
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
        task=story.task.text,
        base=base,
        tree=outcome.tree or base,
        checks=tuple(checks),
        reviews=outcome.reviews,
        waived=examination.waived,
        unprotected=settings.unprotect,
        allowed_failing=settings.allow_failing,
    )


def stopped(story: Story, error: ArenaError, isolation: str) -> Stopped:
    result = Result(
        run=story.run,
        status="error",
        reason=error.reason if isinstance(error, CannotJudge) else "environment",
        message=str(error),
        tier=story.tier,
        rounds=max((turn.number for turn in story.rounds if turn.proposed), default=0),
        isolation=isolation,
        tests=_as_at_baseline(story),
        usage=story.usage,
    )
    return Stopped(result=result)


def _message(
    story: Story, outcome: Outcome, examination: Examination, scoring: tuple[Finding, ...]
) -> str:
    task, detail = story.task, one_line(outcome.detail, 600)
    if outcome.approved:
        return wording.proof(examination.proof, task)
    if outcome.answer is not None:
        return task.say("One call, not reviewed.", "单次调用，未经评审。")
    if outcome.reason == "budget":
        return detail
    if outcome.reason == "no_change" and detail:
        detail = task.say("the solver said: ", "执行者称：") + detail
    if not detail and scoring and outcome.reason != "no_change":
        detail = one_line(scoring[0].title)
    reason = wording.reason(outcome.reason, task)
    return reason[0].upper() + reason[1:] + (task.say("; ", "；") + detail if detail else "")


def _notes(story: Story, examination: Examination) -> list[str]:
    say, ran = story.task.say, {run.command for run in examination.checks}
    found = dict.fromkeys(c for staffed in story.staff.values() for c in staffed.found if c in ran)
    notes = [
        say(f"Found the project's own check: {c}", f"使用了项目自带的检查：{c}") for c in found
    ]
    notes += [say("Waived: ", "已豁免：") + f"{f.id} {f.title}" for f in examination.waived]
    return notes


def _as_at_baseline(story: Story) -> Tests:
    runs = story.baseline.checks if story.baseline else ()
    return Tests(still_failing=tuple(test for run in runs for test in run.failing))
