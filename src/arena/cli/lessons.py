"""`arena lessons`."""

import click

from arena.cli.output import json_option, say, say_json, say_table
from arena.core.codec import dump
from arena.core.text import one_line
from arena.engine.storage.run_store import RunStore
from arena.feedback import lesson_files


@click.group("lessons", invoke_without_command=True)
@json_option
@click.pass_context
def lessons_command(context: click.Context, as_json: bool) -> None:
    """List and retire lessons. To edit one, edit its file in .arena/lessons/."""
    if context.invoked_subcommand is None:
        context.invoke(list_command, as_json=as_json)
    else:
        context.default_map = {context.invoked_subcommand: {"as_json": as_json}}


@lessons_command.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """List the project's lessons."""
    with RunStore.open() as run_store:
        lessons = lesson_files.listed(run_store)
    if as_json:
        say_json(dump(lessons))
    elif not lessons:
        say("No lessons yet. `arena reject RUN REASON` adds one.")
    else:
        rows = (
            (
                x.id + " (retired)" * x.retired,
                x.reviewer,
                one_line(x.rule or x.text, 70),
                x.check or "",
            )
            for x in lessons
        )
        say_table(("LESSON", "REVIEWER", "RULE", "CHECK"), rows)


@lessons_command.command("retire")
@click.argument("lesson")
@json_option
def retire_command(lesson: str, as_json: bool) -> None:
    """Take LESSON out of force. Its file stays, marked as retired."""
    with RunStore.open() as run_store:
        retired = lesson_files.retire(run_store, lesson)
    say_json(dump(retired)) if as_json else say(f"Retired {retired.id}.")
