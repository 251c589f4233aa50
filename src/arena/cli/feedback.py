"""`arena accept` and `arena reject`."""

import shlex
import sys
from collections.abc import Iterator

import click

from arena.cli.output import json_option, say, say_json, tell
from arena.cli.run import finish, work_on
from arena.core.codec import dump
from arena.engine.storage.run_store import RunStore
from arena.feedback import training
from arena.feedback.redo import redo


@click.command("accept")
@click.argument("run")
@json_option
def accept_command(run: str, as_json: bool) -> None:
    """Record that the work of RUN was good. Later lessons are tried against it."""
    with RunStore.open() as run_store:
        found = training.accept(run_store, run)
    say_json({"run": found, "accepted": True}) if as_json else say(f"Accepted {found}.")


@click.command("reject")
@click.argument("run")
@click.argument("reason")
@click.option("--check", metavar="CMD", help="A check that fails on this work, for later runs.")
@click.option("--redo", "to_redo", is_flag=True, help="Reopen the run with the lesson in force.")
@json_option
def reject_command(run: str, reason: str, check: str | None, to_redo: bool, as_json: bool) -> int:
    """Reject the work of RUN. REASON becomes a lesson for the reviewer who missed it."""
    with RunStore.open() as run_store:
        taught = training.reject(run_store, run, reason, check, confirm=_confirm, notify=tell)
        for line in _account(taught):
            tell(line) if as_json or to_redo else say(line)
        if to_redo:
            return finish(run_store, work_on(run_store, redo(run_store, taught.run, tell)), as_json)
    if as_json:
        say_json(dump(taught))
    return 0


def _confirm(draft: str) -> bool:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    tell(f"The model drafted this check:\n  {draft}")
    return click.confirm("Add it to the lesson?", default=False, err=True)


def _account(taught: training.Teaching) -> Iterator[str]:
    how = "merged into" if taught.merged else "written to"
    yield f"Lesson for {taught.reviewer} (version {taught.version}) {how} {taught.path}."
    if taught.check:
        yield f"From now on the gate runs: {taught.check}"
    if taught.flagged:
        yield f"Flagged: the check fails on accepted work too: {', '.join(taught.flagged)}."
    if taught.draft:
        yield "The model drafted a check. To add it, reject again with:"
        yield f"  --check {shlex.quote(taught.draft)}"
