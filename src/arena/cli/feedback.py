"""`arena accept` and `arena reject`."""

import shlex
import sys
from collections.abc import Iterator

import click

from arena.cli import flags
from arena.cli.output import json_option, say, say_json, tell
from arena.cli.run import finish, work_on
from arena.core.codec import dump
from arena.core.errors import UsageError
from arena.engine.storage.run_store import RunStore
from arena.feedback import training
from arena.feedback.past_run import Trainer
from arena.feedback.redo import redo

_trainer_options = flags.group(
    click.option("--trainer-model", metavar="SPEC", help="A model to write the rule."),
    click.option("--base-url", metavar="URL", help="The address of the trainer's model."),
    click.option("--trainer-agent", metavar="NAME", help="An agent to write the rule."),
)


@click.command("accept")
@click.argument("run")
@_trainer_options
@json_option
def accept_command(run: str, as_json: bool, **trainer: str | None) -> None:
    """Record that the work of RUN was good. If it redoes rejected work, that sharpens the rule."""
    with RunStore.open() as run_store:
        found, sharper = training.accept(run_store, run, _user(**trainer))
    if as_json:
        say_json({"run": found, "accepted": True, "sharpened": sharper and sharper.id})
        return
    say(f"Accepted {found}.")
    if sharper:
        say(f"The rule in {sharper.path} is now: {sharper.rule}")


@click.command("reject")
@click.argument("run")
@click.argument("reason")
@click.option("--check", metavar="CMD", help="A check that fails on this work, for later runs.")
@click.option("--redo", "to_redo", is_flag=True, help="Reopen the run with the lesson in force.")
@_trainer_options
@json_option
def reject_command(
    run: str, reason: str, check: str | None, to_redo: bool, as_json: bool, **trainer: str | None
) -> int:
    """Reject the work of RUN. REASON becomes a lesson for the reviewer who missed it."""
    with RunStore.open() as run_store:
        taught = training.reject(run_store, run, reason, check, _user(**trainer))
        for line in _account(taught):
            tell(line) if as_json or to_redo else say(line)
        if to_redo:
            return finish(run_store, work_on(run_store, redo(run_store, taught.run, tell)), as_json)
    if as_json:
        say_json(dump(taught))
    return 0


def _user(
    trainer_model: str | None, trainer_agent: str | None, base_url: str | None
) -> training.User:
    if trainer_model and trainer_agent:
        raise UsageError("--trainer-model and --trainer-agent fill the same seat", "Give only one")
    if base_url and not trainer_model:
        raise UsageError("--base-url is the address of the trainer's model", "Add --trainer-model")
    seat = Trainer(trainer_model, base_url, trainer_agent)
    if sys.stdin.isatty() and sys.stderr.isatty():
        return training.User(confirm=_confirm, ask=_ask, notify=tell, trainer=seat)
    return training.User(notify=tell, trainer=seat)


def _ask(question: str) -> str:
    tell(question)
    return str(click.prompt("Enter skips", default="", show_default=False, err=True))


def _confirm(draft: str) -> bool:
    tell(f"The model drafted this check:\n  {draft}")
    return click.confirm("Add it to the lesson?", default=False, err=True)


def _account(taught: training.Teaching) -> Iterator[str]:
    how = "merged into" if taught.merged else "written to"
    yield f"Lesson for {taught.reviewer} (version {taught.version}) {how} {taught.path}."
    if taught.rule:
        yield f"The rule: {taught.rule}"
    if taught.check:
        yield f"From now on the gate runs: {taught.check}"
    if taught.flagged:
        yield f"Flagged: the check fails on accepted work too: {', '.join(taught.flagged)}."
    if taught.draft:
        yield "The model drafted a check. To add it, reject again with:"
        yield f"  --check {shlex.quote(taught.draft)}"
