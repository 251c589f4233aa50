"""`arena roles`: list, show, add, hire and remove."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from arena.cli.output import json_option, read_task, say, say_json, say_table, tell
from arena.core.errors import UsageError
from arena.core.task import Task
from arena.core.text import one_line
from arena.messages import Language
from arena.roles.library import Library, working_files
from arena.roles.role import Role
from arena.settings import Home
from arena.workspace.project import Project


@click.group("roles")
def roles() -> None:
    """List, show, add and hire roles."""


@roles.command("list")
@json_option
def list_roles(as_json: bool) -> None:
    """List every role: solvers, reviewers, staff, then the added libraries."""
    found = _library().all()
    fields = ("id", "name", "seat", "version", "origin")
    if as_json:
        say_json([{field: getattr(role, field) for field in fields} for role in found])
    else:
        say_table(fields, ([getattr(role, field) for field in fields] for role in found))


@roles.command("show")
@click.argument("role_id", metavar="ROLE")
@click.option("--language", type=click.Choice(["en", "zh"]), default="en", help="The task's.")
@click.option("--max-tokens", type=click.IntRange(min=1), help="Cut the prompt to this size.")
@json_option
def show(role_id: str, language: Language, max_tokens: int | None, as_json: bool) -> None:
    """Print a role's checklist, with its lessons, and its prompt as rendered."""
    library = _library()
    role = library.get(role_id)
    learned = [lesson.line for lesson in library.lessons_of(role.id) if not lesson.retired]
    checklist = [*role.checklist, *learned]
    prompt = library.prompt(role.id, language=language, max_tokens=max_tokens or sys.maxsize)
    if as_json:
        say_json(asdict(role) | {"checklist": checklist, "prompt": prompt})
        return
    say(_card(role, language))
    for title, items in (("Duties", role.duties), ("Checklist", checklist)):
        if items:
            say("\n".join([f"\n{title}:", *(f"- {item}" for item in items)]))
    say(f"\nPrompt:\n{prompt}")


@roles.command("add")
@click.argument("source")
@click.option("--name", help="What to call the library. One of that name is replaced.")
@click.option("--words-only", is_flag=True, help="Do without the 220 MB embedding model.")
@json_option
def add(source: str, name: str | None, words_only: bool, as_json: bool) -> None:
    """Add the roles in a folder, a zip or tar archive, or a git URL."""
    from arena.roles.importing import adding

    added = adding.add(Home.find(), source, name=name, words_only=words_only, notify=tell)
    for fault in added.skipped:
        tell(f"Skipped {fault}")
    if as_json:
        say_json(asdict(added))
    else:
        count = f"{added.roles} role{'s' * (added.roles != 1)}"
        say(f"{'Replaced' if added.replaced else 'Added'} {added.library}: {count}.")


@roles.command("hire")
@click.argument("text", metavar="TASK")
@click.option("--limit", type=click.IntRange(min=1), default=5, help="How many to list at most.")
@json_option
def hire(text: str, limit: int, as_json: bool) -> None:
    """Rank the roles that fit a task, best first. `-` reads the task from stdin."""
    from arena.roles.search.hiring import shortlist

    task = Task.of(read_task(text))
    if not task.text:
        raise UsageError("The task is empty", "Say what is to be done")
    ranking = shortlist(_library(), task, limit)
    if ranking.words_only:
        tell(
            f"Matched by words only, without the embedding model: {', '.join(ranking.words_only)}. "
            "Run `arena roles add` on it again to match across languages."
        )
    rows: list[dict[str, Any]] = [asdict(m) | {"fit": round(m.fit, 2)} for m in ranking.matches]
    if as_json:
        say_json(rows)
    elif rows:
        say_table(("id", "name", "fit"), (list(row.values()) for row in rows))
    else:
        say("No role fits this task.")


@roles.command("remove")
@click.argument("library")
@json_option
def remove(library: str, as_json: bool) -> None:
    """Remove an added library. Its source is left alone."""
    from arena.roles.importing import adding

    adding.remove(Home.find(), library)
    if as_json:
        say_json({"removed": library})
    else:
        say(f"Removed {library}.")


def _library() -> Library:
    return Library.load(Home.find(), working_files(Project.find(Path.cwd()).root))


def _card(role: Role, language: Language) -> str:
    lines = [
        f"{role.name_in(language)} ({role.id}), version {role.version}",
        one_line(role.description, 1000),
        f"Seat: {role.seat}. From: {role.origin}.",
        f"Tools: {'all' if role.tools is None else ', '.join(role.tools) or 'none'}.",
        f"Needs: {', '.join(role.needs)}." if role.needs else "",
    ]
    return "\n".join(filter(None, lines))
