"""`arena run`, `verify`, `resume` and `answer`."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arena.cli import flags
from arena.cli.output import json_option, read_task, say, say_json, tell
from arena.core.codec import dump
from arena.core.task import Task
from arena.fleet import open_fleet

if TYPE_CHECKING:
    from arena.core.result import Result
    from arena.engine.intake import Preview
    from arena.engine.storage.run_store import RunStore
    from arena.fleet.client import Fleet

_files = click.option(
    "--file",
    "files",
    metavar="PATH",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Attach a text file as material.",
)


_fleet = click.option("--fleet", is_flag=True, help="Give the run to the fleet's workers.")


@click.command("run")
@click.argument("task")
@flags.for_run
@_files
@click.option("--apply", "to_apply", is_flag=True, help="Apply the patch if it is approved.")
@click.option("--continue", "earlier", metavar="RUN", help="Build on this run, applied or not.")
@click.option("--dry-run", is_flag=True, help="Show tier, team, checks and budget. Spend nothing.")
@_fleet
@json_option
def run_command(
    task: str,
    files: tuple[Path, ...],
    earlier: str | None,
    to_apply: bool,
    dry_run: bool,
    as_json: bool,
    **given: Any,
) -> int:
    """Turn TASK into a patch that evidence has approved, or an answer. `-` reads it from stdin."""
    from arena.engine.intake import Intake
    from arena.engine.materials import attach
    from arena.engine.storage.run_store import RunStore

    asked = Task.of(read_task(task), attach(files))
    with RunStore.open(create=not dry_run) as run_store:
        intake = Intake(run_store, given, warn=tell, remote=given.pop("fleet"))
        record: Callable[[], str] = partial(intake.run, asked)
        if earlier is not None:
            from arena.landing.follow_up import follow_up

            later = follow_up(intake, earlier, asked)
            intake, asked, record = later.intake, later.task, later.record
        if dry_run:
            return _show_preview(intake.preview(asked), as_json)
        with _fleet_for(run_store, given, intake.remote) as fleet:
            result = work_on(run_store, record(), fleet=fleet)
        return finish(run_store, result, as_json, to_apply)


@click.command("verify")
@click.option("--base", metavar="REV", help="What to judge against. Default HEAD.")
@click.option("--task", default="", metavar="TEXT", help="What the change is meant to do.")
@flags.for_verify
@_files
@json_option
def verify_command(
    base: str | None, task: str, files: tuple[Path, ...], as_json: bool, **given: Any
) -> int:
    """Judge the working tree, untracked files too. A reviewer joins only if one is named."""
    from arena.engine.intake import Intake
    from arena.engine.materials import attach
    from arena.engine.storage.run_store import RunStore

    asked = Task.of(read_task(task), attach(files))
    with RunStore.open(create=True) as run_store:
        run = Intake(run_store, given, warn=tell).verify(asked, base)
        return finish(run_store, work_on(run_store, run), as_json)


@click.command("resume")
@click.argument("run")
@flags.solvers
@flags.models
@flags.limits
@click.option("--apply", "to_apply", is_flag=True, help="Apply the patch if it is approved.")
@click.option("--fleet/--here", default=None, help="Where to go on. Default: where it last ran.")
@json_option
def resume_command(
    run: str, to_apply: bool, fleet: bool | None, as_json: bool, **given: Any
) -> int:
    """Go on with RUN, repeating no finished step. Flags replace the run's own settings."""
    from arena.engine.storage.run_store import RunStore

    with RunStore.open() as run_store:
        return finish(run_store, _go_on(run_store, run, given, fleet), as_json, to_apply)


@click.command("answer")
@click.argument("run")
@click.argument("answer")
@click.option("--question", metavar="ID", help="Answer this question only. Default: all.")
@click.option("--apply", "to_apply", is_flag=True, help="Apply the patch if it is approved.")
@json_option
def answer_command(
    run: str, answer: str, question: str | None, to_apply: bool, as_json: bool
) -> int:
    """Answer what RUN asks, and go on with it.

    `yes` lets the work through, `no` sends it back, and other words are added to the task.
    """
    from arena.engine.answers import record_answer
    from arena.engine.storage.run_store import RunStore

    with RunStore.open() as run_store:
        found = record_answer(run_store, run, read_task(answer), question)
        return finish(run_store, _go_on(run_store, found, {}, None), as_json, to_apply)


def _go_on(
    run_store: "RunStore", run: str, given: Mapping[str, Any], on_fleet: bool | None
) -> "Result":
    from arena.journal.views.run_state import RunState

    state = RunState(run_store.log(run).events)
    is_remote = not state.concluded and bool(state.dispatched if on_fleet is None else on_fleet)
    with _fleet_for(run_store, given, is_remote) as fleet:
        return work_on(run_store, state.run, given, fleet)


def _fleet_for(
    run_store: "RunStore", given: Mapping[str, Any], is_wanted: bool
) -> "AbstractContextManager[Fleet | None]":
    return open_fleet(run_store, given, tell) if is_wanted else nullcontext()


def work_on(
    run_store: "RunStore",
    run: str,
    given: Mapping[str, Any] | None = None,
    fleet: "Fleet | None" = None,
) -> "Result":
    from arena.cli.live import following
    from arena.core.errors import Cancelled
    from arena.engine.execution import execute

    try:
        with following() as watch:
            if fleet:
                return fleet.execute(run, given or {}, watch)
            return execute(run_store, run, flags=given, watch=watch)
    except (KeyboardInterrupt, Cancelled):
        raise Cancelled(remedy=f"Go on with `arena resume {run}`") from None


def finish(run_store: "RunStore", result: "Result", as_json: bool, to_apply: bool = False) -> int:
    from arena.cli.report import report
    from arena.core.errors import ArenaError

    if not (to_apply and result.status == "approved"):
        return report(run_store, result, as_json)
    from arena.cli.tasks.landing import applied
    from arena.landing.apply import apply

    try:
        landing = apply(run_store, result.run, notify=tell)
    except ArenaError:
        report(run_store, result, as_json)
        raise
    status = report(run_store, result, as_json)
    tell(applied(landing))
    return status


def _show_preview(preview: "Preview", as_json: bool) -> int:
    routed, settings = preview.routed, preview.settings
    budget = {"rounds": settings.max_rounds, **dump(settings.budget)}
    if as_json:
        route = {"tier": routed.tier, "kind": routed.kind, "confidence": routed.confidence}
        team, checks = dump(preview.staffed), list(preview.checks)
        say_json({**route, "why": routed.why, "team": team, "checks": checks, "budget": budget})
        return 0
    say(f"Tier    {routed.tier}, {routed.kind} ({routed.why})")
    for member in preview.staffed:
        say(f"Team    {member.seat}: {member.name} ({member.agent}), {member.why}")
    for check in preview.checks or ("none",):
        say(f"Check   {check}")
    limits = "{rounds} rounds, {tokens:,} tokens, ${cost:g}, {seconds:g} s"
    say(f"Budget  {limits.format(**budget)}")
    return 0
