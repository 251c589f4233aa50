"""Judges a session's work at its stop, and words the verdict for the agent or the user."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from arena.core import wording
from arena.core.facts import UserAnswered
from arena.core.finding import Finding, upheld
from arena.core.record import records
from arena.core.result import Result
from arena.core.task import Task
from arena.core.text import excerpt, one_line, printable
from arena.engine.storage.run_store import RunStore
from arena.integrations.answered import allowed
from arena.integrations.hook_marks import Mark
from arena.integrations.hook_session import Session, carried
from arena.integrations.waivers import without_waivers
from arena.journal.views.run_state import RunState
from arena.workspace.store import Store

_MOST_FINDINGS = 6
# Claude Code shows 10,000 characters of a hook's reply.
_LONGEST_REPLY = 9000
_NO_TESTER = {"tester": False, "tester_model": None, "tester_agent": None, "tester_cmd": None}


def take_in_approval(store: Store, session: Session) -> None:
    """Close the work that the user's answer has let through since the last call."""
    state = _asked(store, session.mark)
    if state and state.result and state.result.status == "approved":
        session.accept(state.base, state.tree)
        session.mark = replace(session.mark, asked="")


def judge(store: Store, mark: Mark, flags: Mapping[str, Any]) -> tuple[Result | None, Mark]:
    """Give the verdict on the session's work, if one is due, and the mark that follows from it."""
    tree, ended = mark.seen, replace(mark, is_working=False)
    asked = _asked(store, mark) if tree == mark.judged else None
    result = asked.result if asked and asked.result and asked.result.status != "error" else None
    is_refused = bool(asked and asked.concluded and not mark.is_blocked)
    # An agent that was sent back may end its turn to wait for a command that will mend the work.
    is_waiting = mark.is_blocked and tree == mark.judged and bool(mark.background)
    if tree == mark.base or is_waiting or (tree == mark.turn and not is_refused):
        return None, ended
    result = result or _judge_own_work(store, mark, flags)
    if result.status == "approved":
        closed = replace(ended, base=tree, turn=tree, origin=tree)
        return result, replace(closed, judged=tree, is_blocked=False, asked="")
    is_blocked = result.status == "rejected" and not result.questions
    run = result.run if result.questions or asked else ""
    return result, replace(
        mark, judged=tree, is_blocked=is_blocked, is_working=is_blocked, asked=run
    )


def reply(store: Store, result: Result, mark: Mark) -> dict[str, str]:
    task = Task.of(mark.task)
    if mark.is_blocked:
        return {"decision": "block", "reason": _feedback(result, _words(store, mark), task)}
    lines = [f"Arena: {wording.ending(result, task)}. {result.message}"]
    if result.questions:
        lines[0] = task.say("hook.needs_user")
        share = _LONGEST_REPLY // len(result.questions)
        lines += [excerpt(f"[{one.id}] {one.text}", share) for one in result.questions]
        lines.append(task.say("hook.how_to_answer", run=result.run))
    else:
        lines += [one_line(line, 400) for line in wording.evidence_lines(result, task)]
    return {"systemMessage": excerpt(printable("\n".join(lines)), _LONGEST_REPLY)}


def _judge_own_work(store: Store, mark: Mark, flags: Mapping[str, Any]) -> Result:
    """Verify the work. If checks fail beside other people's edits, verify it without those."""
    task = Task.of(mark.task)
    result = _verify(store, task, mark.base, mark.seen, flags)
    if result.reason != "checks_failed" or mark.origin == mark.base:
        return result
    own = carried(store, mark.base, mark.seen, mark.origin)
    is_whole = carried(store, mark.origin, own, mark.base) == mark.seen
    alone = _verify(store, task, mark.origin, own, flags) if is_whole else result
    if alone.status == "approved":
        return replace(alone, message=task.say("hook.judged_alone"))
    return alone if alone.questions else result


def _verify(store: Store, task: Task, base: str, tree: str, flags: Mapping[str, Any]) -> Result:
    # Most calls end before this, and every prompt waits for one.
    from arena.engine.execution import execute
    from arena.engine.intake import Intake

    with _open(store) as run_store:
        given = {**flags, "waive": (*flags.get("waive", ()), *allowed(run_store, tree))}
        # With no prompt on record a tester has nothing to read, but the checks can still run.
        intake = Intake(run_store, given if task.text else given | _NO_TESTER)
        return execute(run_store, intake.verify(task, base, tree=tree))


def _open(store: Store) -> RunStore:
    return RunStore.open(store.project.root / store.project.folder, create=True)


def _asked(store: Store, mark: Mark) -> RunState | None:
    """Read the run that asked the user. One whose answer has not been acted on does not count."""
    if not mark.asked:
        return None
    with _open(store) as run_store:
        events = run_store.journal.log(mark.asked).events
    return RunState(events) if events and events[-1].kind != UserAnswered.EVENT else None


def _words(store: Store, mark: Mark) -> list[UserAnswered]:
    if not mark.asked:
        return []
    with _open(store) as run_store:
        said = records(run_store.journal.log(mark.asked).events, UserAnswered)
        return [one for one in said if one.meaning != "yes"]


def _feedback(result: Result, refusals: list[UserAnswered], task: Task) -> str:
    standing = upheld(result.findings)
    standing.sort(key=lambda finding: (finding.standing != "confirmed", finding.severity))
    lines = [
        task.say("hook.rejected") + without_waivers(result.message),
        *(task.say("question.answered", question=a.text, words=a.words) for a in refusals),
        *(one_line(line, 400) for line in wording.test_lines(result.tests, task, most=5)),
        *map(_finding, standing[:_MOST_FINDINGS]),
    ]
    if (more := len(standing) - _MOST_FINDINGS) > 0:
        lines.append(task.say("hook.more_findings", count=more))
    return excerpt("\n".join([*lines, task.say("hook.next_step")]), _LONGEST_REPLY)


def _finding(finding: Finding) -> str:
    title = without_waivers(finding.title)
    lines = [one_line(f"- {finding.severity} {wording.place(finding)} {title}", 300)]
    expected = without_waivers(finding.expected or "")
    for name, value in (("quote", finding.quote), ("expected", expected)):
        if value:
            lines.append(f"  {name}: {one_line(value, 250)}")
    if finding.probe:
        # A probe runs only with its own line breaks.
        lines.append(f"  probe:\n{excerpt(printable(finding.probe), 600)}")
    return "\n".join(lines)
