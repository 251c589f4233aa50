"""Shows a run's progress on stderr: plain lines, and on a terminal a status line under them."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from arena.cli.output import tell
from arena.core import events as ev
from arena.core import wording
from arena.core.evidence import Baseline
from arena.core.record import Event
from arena.core.text import one_line, printable
from arena.engine.context import Watch
from arena.journal.views.run_state import RunState


@contextlib.contextmanager
def following() -> Iterator[Watch]:
    if not sys.stderr.isatty():
        yield _watch(tell, None)
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True, highlight=False)
    with console.status("") as status:

        def line(text: str) -> None:
            console.print(Text(printable(text), "dim"), soft_wrap=True)

        yield _watch(line, lambda text: status.update(Text(one_line(text, console.width - 4))))


def _watch(line: Callable[[str], None], status: Callable[[str], None] | None) -> Watch:
    def on_event(event: Event, state: RunState) -> None:
        if status and state.activity:
            status(f"{_activity(state.activity, state)} · {wording.spend(state.usage, state.task)}")
        elif event.kind == ev.Began.EVENT:
            line(_activity(event.read(ev.Began), state))
        for text in describe(event, state):
            line(one_line(text, 400))

    return Watch(on_event=on_event, notify=line)


def _activity(began: ev.Began, state: RunState) -> str:
    doing = state.task.say(f"terminal.step_{began.step}")
    step = f"{doing}: {one_line(began.who, 100)}".rstrip(": ")
    return f"{_where(began.scope, began.round, state)}{step}"


def _where(scope: str, number: int, state: RunState) -> str:
    name = state.task.say("terminal.round", number=number) if number else ""
    place = " ".join(filter(None, ("" if scope == ev.MAIN else scope, name)))
    return f"[{place}] " if number else ""


def describe(event: Event, state: RunState) -> Iterator[str]:
    task, say = state.task, state.task.say
    match event.kind:
        case ev.Routed.EVENT:
            routed = event.read(ev.Routed)
            yield f"{say('terminal.run')} {state.run}: {routed.tier}, {routed.kind} ({routed.why})"
        case ev.Claimed.EVENT:
            yield say("terminal.worker") + event.read(ev.Claimed).worker
        case ev.Staffed.EVENT:
            yield from _staff(event.read(ev.Staffed), state)
        case Baseline.EVENT:
            yield from _baseline(event.read(Baseline), state)
        case ev.Planned.EVENT:
            for subtask in event.read(ev.Planned).subtasks:
                yield f"{say('terminal.subtask')} {subtask.id}: {subtask.goal}"
        case ev.Retried.EVENT:
            retried = event.read(ev.Retried)
            yield retried.why + say("terminal.retrying", seconds=retried.wait)
        case ev.Decided.EVENT:
            decided = event.read(ev.Decided)
            is_news = decided.open and not decided.repeat and decided.reason != "no_change"
            first = f": {decided.open[0].title}" if is_news else ""
            where = _where(decided.scope, decided.round, state)
            said = say("terminal.all_met") if decided.converged else wording.decision(decided, task)
            yield f"{where}{said}{first}"
        case ev.Escalated.EVENT:
            step = event.read(ev.Escalated)
            yield f"{_where(step.scope, step.round, state)}{step.why} → {step.step} {step.to}"


def _staff(staffed: ev.Staffed, state: RunState) -> Iterator[str]:
    say = state.task.say
    team = ", ".join(_member(member, state) for member in staffed.members)
    yield (
        say("terminal.team") + team + ("" if staffed.scope == ev.MAIN else f" [{staffed.scope}]")
    )
    for command in staffed.found:
        yield say("terminal.no_check_given") + command


def _member(member: ev.Member, state: RunState) -> str:
    """Name the seat where the role's name does not, since the manual speaks of seats."""
    shown = f"{member.name} ({member.agent})"
    is_role = member.seat in ("solver", "reviewer")
    return state.task.say(f"terminal.as_{member.seat}", member=shown) if is_role else shown


def _baseline(baseline: Baseline, state: RunState) -> Iterator[str]:
    say = state.task.say
    for run in baseline.checks:
        outcome = say("terminal.passes") if run.passed else say("terminal.fails")
        failing = ", ".join(run.failing[:8]) + (" …" if len(run.failing) > 8 else "")
        yield f"{say('terminal.baseline')}: `{run.command}` {outcome}" + (
            failing and f": {failing}"
        )
