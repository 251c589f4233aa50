"""`arena apply` and `arena land`."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from arena.cli.output import json_option, say, say_json, tell
from arena.core.codec import dump
from arena.core.errors import Cancelled, UsageError
from arena.core.text import one_line
from arena.engine.storage.run_store import RunStore
from arena.landing.apply import Landing, apply, undo

if TYPE_CHECKING:
    from arena.landing.land import Landed

_BATCH = click.Path(exists=True, dir_okay=False, allow_dash=True)
_branch = click.option("--branch", metavar="NAME", help="Make this branch; leave the files alone.")


@click.command("apply")
@click.argument("run")
@click.option("--commit", is_flag=True, help="Commit it too, without your own edits.")
@_branch
@click.option("--with-tests", is_flag=True, help="Add those of the tester's tests that pass.")
@click.option("--force", is_flag=True, help="Take a rejected run too, and check no merge.")
@click.option("--undo", "to_undo", is_flag=True, help="Take back the run's latest apply.")
@json_option
def apply_command(
    run: str,
    commit: bool,
    branch: str | None,
    with_tests: bool,
    force: bool,
    to_undo: bool,
    as_json: bool,
) -> None:
    """Put the patch of RUN into the working tree: all of it, or none."""
    if to_undo and (commit or branch is not None or with_tests or force):
        raise UsageError("--undo takes back whatever the latest apply did", "Give it alone")
    with RunStore.open() as run_store:
        run = run_store.journal.find(run)
        if to_undo:
            landing = undo(run_store, run)
        else:
            landing = apply(
                run_store,
                run,
                force=force,
                with_tests=with_tests,
                commit=commit,
                branch=branch,
                notify=tell,
            )
    if as_json:
        say_json({"run": run, **dump(landing), "undone": to_undo})
    else:
        say(_undone(landing) if to_undo else applied(landing))


def applied(landing: Landing) -> str:
    if landing.branch:
        said = f"The branch {landing.branch} holds the change."
    elif landing.files:
        said = f"Applied to {_names(landing.files)}."
    else:
        said = "The working tree holds this change already."
    if landing.commit:
        said += f" Committed as {landing.commit[:12]}."
    if landing.exact or not landing.files:
        return said
    if landing.checked:
        return f"{said} The merge fails no test that your files did not."
    return f"{said} The merge with your own edits is unchecked: run `arena verify`."


def _undone(landing: Landing) -> str:
    if landing.branch:
        return f"Took the commit off the branch {landing.branch}."
    said = f"Undone in {_names(landing.files)}." if landing.files else "No file had to change."
    return f"{said} Removed the commit {landing.commit[:12]}." if landing.commit else said


def _names(files: tuple[str, ...]) -> str:
    return one_line(", ".join(files), 400)


@click.command("land")
@click.argument("runs", nargs=-1)
@click.option(
    "--batch", "file", type=_BATCH, metavar="FILE", help="Land the runs of this batch file."
)
@_branch
@json_option
def land_command(runs: tuple[str, ...], file: str | None, branch: str | None, as_json: bool) -> int:
    """Merge approved RUNS in order, into the working tree or a branch, checking each step.

    A conflict or a failure goes to that run's own solver. Exit status 1: some were left out.
    """
    from arena.cli.tasks.batch import rows_and_runs
    from arena.landing.land import Outcome, land

    if bool(runs) == (file is not None):
        raise UsageError("Say what is to land", "Name the runs, or give --batch FILE, not both")
    with RunStore.open() as run_store:
        rows = rows_and_runs(run_store, file) if file is not None else []
        names = runs or [row.run for row in rows if row.run and row.status != "answered"]
        try:
            result = land(run_store, names, branch, tell)
        except KeyboardInterrupt:
            raise Cancelled(remedy="Run the same command to go on") from None
    never = [Outcome("", row.task, why=f"Row {row.id} has not run.") for row in rows if not row.run]
    result = replace(result, left_out=[*result.left_out, *never])
    say_json(dump(result)) if as_json else _report(result)
    return int(bool(result.left_out))


def _report(result: "Landed") -> None:
    where = f"on the branch {result.branch}" if result.branch else "in the working tree"
    mended = sum(bool(one.repair) for one in result.landed)
    if result.files:
        say(f"Landed {len(result.landed)} run(s) {where}, {mended} of them mended on the way.")
    else:
        say("There was nothing new to land.")
    for one in result.left_out:
        say(f"Left out: {one.run} {one_line(one.task, 60)}\n  {one.why}")
