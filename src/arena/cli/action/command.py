"""`arena action`: `verify` inside GitHub Actions. action.yml hands it its inputs."""

import contextlib
import json
import os
import secrets
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from arena.cli.action import annotations
from arena.cli.output import say, tell
from arena.cli.run import verify_command, work_on
from arena.core.errors import ArenaError, UsageError
from arena.core.result import Result
from arena.core.task import Task
from arena.formats.markdown import plain


@click.command("action")
@click.option("--base", default="", metavar="REV", help="The target, in place of the event's.")
@click.option("--checks", default="", metavar="LINES", help="Commands that must pass, one a line.")
@click.option("--task", default="", metavar="TEXT", help="What the change is meant to do.")
@click.option("--args", default="", metavar="WORDS", help="More flags of `arena verify`.")
@click.option("--waive", default="", metavar="IDS", help="Findings and questions to let through.")
@click.option("--tester-model", default="", metavar="SPEC", help="A model as the tester.")
@click.option("--tester-agent", default="", metavar="NAME", help="An agent as the tester.")
@click.option("--tester-cmd", default="", metavar="CMD", help="A shell command as the tester.")
@click.option("--referee-model", default="", metavar="SPEC", help="A model as the referee.")
def action(base: str, checks: str, task: str, args: str, waive: str, **seats: str) -> int:
    """Verify against the merge base, and report as a job summary, annotations and outputs.

    This is private to action.yml, and its flags may change. Use the Action, or `arena verify`.
    """
    try:
        with _commands_stopped():
            given = _verify_flags(base, checks, task, args, waive, seats)
            result, asked, against = _verify(**given)
    except ArenaError as error:
        say(annotations.command("error", str(error), title="Arena"))
        _append("GITHUB_STEP_SUMMARY", f"## Arena: could not judge\n\n{plain(str(error))}\n")
        _append("GITHUB_OUTPUT", "status=error\n")
        return error.exit_status
    for line in annotations.annotations(result):
        say(line)
    _append("GITHUB_STEP_SUMMARY", annotations.summary(result, asked, against))
    outputs = {name: getattr(result, name) for name in ("status", "reason", "proof", "receipt")}
    _append("GITHUB_OUTPUT", "".join(f"{name}={value or ''}\n" for name, value in outputs.items()))
    return result.exit_status


def _verify_flags(
    base: str, checks: str, task: str, args: str, waive: str, seats: dict[str, str]
) -> dict[str, Any]:
    words = [f"--base={base.strip()}", f"--task={task}"]
    words += [f"--check={line.strip()}" for line in checks.splitlines() if line.strip()]
    words += [f"--waive={id}" for id in waive.replace(",", " ").split()]
    words += [f"--{k.replace('_', '-')}={v.strip()}" for k, v in seats.items() if v.strip()]
    try:
        return verify_command.make_context("verify", words + shlex.split(args)).params
    except (ValueError, click.UsageError) as error:
        cause = error.format_message() if isinstance(error, click.UsageError) else error
        remedy = "Give flags of `arena verify`, quoted as for a shell"
        raise UsageError(f"The input `args` cannot be used: {cause}", remedy) from None


def _verify(
    base: str, task: str, files: tuple[Path, ...], as_json: bool, **given: Any
) -> tuple[Result, Task, str]:
    from arena.engine.intake import Intake
    from arena.engine.materials import attach
    from arena.engine.storage.run_store import RunStore
    from arena.integrations.pull_request import description, merge_base

    event_file = os.environ.get("GITHUB_EVENT_PATH")
    event = json.loads(Path(event_file).read_bytes()) if event_file else {}
    if not task and any(given[f"tester_{kind}"] for kind in ("model", "agent", "cmd")):
        task = description(event)
    asked = Task.of(task.encode(errors="replace").decode(), attach(files))
    with RunStore.open(create=True) as run_store:
        against = merge_base(run_store.project, event, base)
        run = Intake(run_store, given, warn=tell).verify(asked, against)
        return work_on(run_store, run), asked, against


@contextlib.contextmanager
def _commands_stopped() -> Iterator[None]:
    """Suspend workflow commands, or the runner would obey any that progress output quotes."""
    token = secrets.token_hex(16)
    say(f"::stop-commands::{token}")
    try:
        yield
    finally:
        say(f"::{token}::")


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)
