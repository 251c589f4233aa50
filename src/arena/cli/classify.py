"""`arena classify`: the router's first opinion, with no model call."""

import click

from arena.cli.output import json_option, read_task, say, say_json
from arena.core.errors import UsageError
from arena.core.task import Task
from arena.core.text import printable
from arena.engine.routing.classifier import classify


@click.command("classify")
@click.argument("task")
@json_option
def classify_command(task: str, as_json: bool) -> None:
    """Say how much process TASK needs. `-` reads it from stdin."""
    text = read_task(task)
    if not printable(text).strip():
        raise UsageError("The task is empty", "Give it as an argument, or pipe it in with `-`")
    found = classify(Task.of(text).text)
    if as_json:
        say_json({"tier": found.tier, "kind": found.kind, "confidence": found.confidence})
    else:
        say(f"{found.tier} ({found.kind}), confidence {found.confidence:.2f}")
