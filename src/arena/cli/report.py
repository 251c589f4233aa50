"""Shows a result to a person: the verdict, the evidence, the diff, and the next command."""

from collections.abc import Iterator

import click

from arena.cli.output import say, say_json, tell
from arena.core import wording
from arena.core.finding import Finding, upheld
from arena.core.result import Result
from arena.core.task import Task
from arena.core.text import one_line, printable
from arena.engine.storage.run_store import RunStore
from arena.journal.views.run_state import RunState

_COLOURS = {"approved": "green", "answered": "green", "rejected": "red", "error": "yellow"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_MARKS = {"proven": "✓", "kept": "=", "failed": "✗", "untested": "?"}
_DIFF_LINES = 120
_MOST_FINDINGS = 20


def report(run_store: RunStore, result: Result, as_json: bool) -> int:
    """Show the result, and give its exit status."""
    if result.status == "error":
        tell(f"arena: {result.message}")
    if as_json:
        say_json(result.to_json())
        return result.exit_status
    state = RunState(run_store.journal.events(result.run))
    exit_status, result = result.exit_status, wording.with_rejection(result, state.task)
    if result.answer is not None:
        # Only the answer goes to stdout, so that it works in a pipe.
        say(result.answer)
        tell(f"{_status(result, state.task)}: {result.message} {_totals(result, state)}")
    elif result.status == "error":
        say(f"{_status(result, state.task)}. {_next(result, state)}")
    else:
        _verdict(run_store, result, state)
    return exit_status


def _verdict(run_store: RunStore, result: Result, state: RunState) -> None:
    task = state.task
    label = result.proof if result.status == "approved" else result.reason
    heading = click.style(f"{_status(result, task)} ({label})", _COLOURS[result.status], bold=True)
    click.echo(f"\n{heading}  {printable(result.message)}")
    asked = {question.id for question in result.questions}
    shown = [finding for finding in upheld(result.findings) if finding.id not in asked]
    for line in (
        *(
            f"{_MARKS[r.state]} {one_line(r.text, 400)} ({wording.requirement(r, task)})"
            for r in result.requirements
        ),
        *wording.evidence_lines(result, task),
        *(line for finding in shown[:_MOST_FINDINGS] for line in _finding(finding, task)),
        *result.notes,
    ):
        say(f"  {line}")
    if result.summary:
        say(f"\n{task.say('terminal.solver_said', words=result.summary)}")
    if state.started.command == "run" and result.patch:
        _diff(run_store.diff(state), task.say("terminal.whole_diff", patch=result.patch))
    for question in result.questions:
        say(f"\n[{question.id}] {question.text}")
    say(f"\n{_totals(result, state)}")
    if not state.applied:
        say(_next(result, state))


def _status(result: Result, task: Task) -> str:
    return wording.ending(result, task).upper()


def _finding(finding: Finding, task: Task) -> Iterator[str]:
    opinion = f"({wording.standing('opinion', task)})" if finding.standing == "opinion" else ""
    parts = (finding.severity, finding.id, opinion, wording.place(finding), finding.title)
    yield one_line(" ".join(parts), 400)
    if finding.expected:
        yield f"   {task.say('terminal.expected')}{one_line(finding.expected, 600)}"


def _diff(diff: str, rest: str) -> None:
    lines = printable(diff).splitlines()
    lines = [line for line in lines if not line.startswith(("diff --git", "index "))]
    click.echo()
    for line in lines[:_DIFF_LINES]:
        click.secho(line[:400], fg=_DIFF_COLOURS.get(line[:1]))
    if len(lines) > _DIFF_LINES:
        say(rest)


def _totals(result: Result, state: RunState) -> str:
    rounds = state.task.say("terminal.round_count", rounds=result.rounds)
    return f"{rounds}, {wording.spend(result.usage, state.task)}, {state.seconds:.0f} s"


def _next(result: Result, state: RunState) -> str:
    say = state.task.say
    if result.questions:
        return say("terminal.next") + f"arena answer {result.run} yes" + say("terminal.or_no")
    if result.status == "error" or result.reason == "budget":
        return say("terminal.next") + f"arena resume {result.run}"
    if result.status == "rejected":
        return say("terminal.full_record") + str(result.whiteboard)
    if state.started.command == "verify":
        return say("terminal.receipt") + str(result.receipt)
    verdict = state.concluded
    has_tests = verdict and verdict.tree_with_tests not in ("", verdict.tree)
    options = say("terminal.or_branch") + (say("terminal.or_with_tests") if has_tests else "")
    return say("terminal.next") + f"arena apply {result.run}{options}"
