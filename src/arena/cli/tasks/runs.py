"""`arena list`, `show` and `clean`."""

import time

import click

from arena.cli.output import json_option, say, say_json, say_table
from arena.cli.report import report
from arena.core.codec import dump
from arena.core.errors import UsageError
from arena.core.result import Listing, Result
from arena.core.text import one_line
from arena.engine.storage.run_store import RunStore
from arena.journal.views.summary import Summary


@click.command("list")
@click.option("--limit", type=click.IntRange(min=0), default=50, help="Default 50; 0 for all.")
@json_option
def list_command(limit: int, as_json: bool) -> None:
    """List this project's runs, newest first."""
    with RunStore.open() as run_store:
        runs = run_store.journal.summaries(limit)
    if as_json:
        say_json([dump(Listing.of(run)) for run in runs])
    elif not runs:
        say('No runs yet. Start one with `arena run "TASK"`.')
    else:
        say_table(
            ("RUN", "STARTED", "STATUS", "REASON", "PROOF", "TASK"),
            (
                (
                    run.run,
                    time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started)),
                    _status(run) + (", applied" if run.applied else ""),
                    run.reason,
                    run.proof,
                    one_line(run.task or f"({run.command})", 60),
                )
                for run in runs
            ),
        )


def _status(run: Summary) -> str:
    if run.accepted is False:
        return "rejected by you"
    return "needs you" if run.reason == "needs_user" else run.status


@click.command("show")
@click.argument("run")
@click.option("--html", is_flag=True, help="Print one self-contained page, to send to someone.")
@click.option("--markdown", is_flag=True, help="Print a description for a pull request.")
@json_option
def show_command(run: str, html: bool, markdown: bool, as_json: bool) -> int:
    """Show the verdict of RUN (an id, a unique prefix, or `last`), and exit as the run did."""
    if html + markdown + as_json > 1:
        raise UsageError("--html, --markdown and --json are three formats", "Give only one of them")
    with RunStore.open() as run_store:
        result = run_store.result(run)
        if not (html or markdown):
            return report(run_store, result, as_json)
        text = _as_markdown(run_store, result) if markdown else _as_page(run_store, result)
        # As bytes, since such a file is UTF-8 whatever the terminal is.
        click.echo(text.encode(errors="replace"))
        return result.exit_status


def _as_page(run_store: RunStore, result: Result) -> str:
    from arena.web.export import as_page

    return as_page(run_store, result.run)


def _as_markdown(run_store: RunStore, result: Result) -> str:
    from arena.journal.views.run_state import RunState
    from arena.landing.description import pull_request
    from arena.landing.work import lineage

    state = RunState(run_store.log(result.run).events)
    is_changed = state.tree not in ("", state.base)
    changes = run_store.store(state).changes(state.base, state.tree) if is_changed else ()
    states = list(lineage(run_store, state))[::-1]
    return pull_request(states, result, [change.path for change in changes])


@click.command("clean")
@click.option("--keep", type=click.IntRange(min=0), default=20, help="Newest runs to spare (20).")
@json_option
def clean_command(keep: int, as_json: bool) -> None:
    """Remove checkouts, caches and old runs' logs. Every run can still be shown and applied."""
    from arena.engine.storage.cleaning import clean

    with RunStore.open() as run_store:
        cleaned = clean(run_store, keep)
    if as_json:
        say_json(dump(cleaned))
    else:
        megabytes = cleaned.freed_bytes / 1e6
        say(f"Freed {megabytes:,.1f} MB; {len(cleaned.runs)} run(s) lost their logs.")
