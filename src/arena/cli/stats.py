"""`arena stats`."""

from collections.abc import Iterator
from typing import Any

import click

from arena.cli.output import json_option, say, say_json, say_table
from arena.core.codec import dump
from arena.core.errors import UsageError
from arena.engine.storage.run_store import RunStore
from arena.formats.tables import to_csv
from arena.journal.views.stats import Stats, compute

Rows = list[dict[str, Any]]
_MOST_ROWS = 20


@click.command("stats")
@click.option("--csv", "as_csv", is_flag=True, help="Print one table for a spreadsheet.")
@json_option
def stats_command(as_csv: bool, as_json: bool) -> None:
    """Summarise the journal, and say what to change."""
    if as_csv and as_json:
        raise UsageError("--csv and --json are two formats", "Give only one of them")
    with RunStore.open() as run_store:
        stats = compute(run_store.journal.summaries())
    if as_json:
        say_json(dump(stats))
    elif as_csv:
        rows = [{"section": title, **row} for title, rows in _sections(stats) for row in rows]
        rows += [{"section": "advice", "name": line} for line in stats.advice]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        click.echo(to_csv([columns, *([row.get(c) for c in columns] for row in rows)]), nl=False)
    else:
        _show(stats)


def _sections(stats: Stats) -> Iterator[tuple[str, Rows]]:
    yield "total", [dump(stats.total)]
    for name in ("tier", "kind", "role", "model"):
        yield name, dump(getattr(stats, f"by_{name}"))
    for title, counts in (("failure", stats.reasons), ("escalation", stats.escalations)):
        yield title, [{"name": name, "count": count} for name, count in counts.items()]
    yield "reviewer", dump(stats.reviewers)
    yield "lesson", dump(stats.lessons)


def _show(stats: Stats) -> None:
    if not stats.runs:
        say("No runs yet.")
        return
    for title, rows in _sections(stats):
        if rows:
            header = [title, *list(rows[0])[1:]]
            shown = ([_shown(*cell) for cell in row.items()] for row in rows[:_MOST_ROWS])
            say_table([name.replace("_", " ").upper() for name in header], shown)
            say(f"… {len(rows) - _MOST_ROWS} more in --json\n" if len(rows) > _MOST_ROWS else "")
    say("What to change")
    for line in stats.advice or ["Nothing stands out yet."]:
        say(f"- {line}")


def _shown(column: str, value: Any) -> str:
    return {"completion": "{:.0%}", "cost": "${:.2f}"}.get(column, "{}").format(value)
