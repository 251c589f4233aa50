"""`arena list`, `show` and `apply`."""

import time

import click

from arena.cli.output import json_option, say, say_json, say_table
from arena.cli.report import report
from arena.core.codec import dump
from arena.core.errors import UsageError
from arena.core.result import Listing
from arena.core.text import one_line
from arena.engine.storage.run_store import RunStore
from arena.workspace.apply import Landing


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
                    ("needs you" if run.reason == "needs_user" else run.status)
                    + (", applied" if run.applied else ""),
                    run.reason,
                    run.proof,
                    one_line(run.task or f"({run.command})", 60),
                )
                for run in runs
            ),
        )


@click.command("show")
@click.argument("run")
@click.option("--html", is_flag=True, help="Print one self-contained page, to send to someone.")
@json_option
def show_command(run: str, html: bool, as_json: bool) -> int:
    """Show the verdict of RUN (an id, a unique prefix, or `last`), and exit as the run did."""
    if html and as_json:
        raise UsageError("--html and --json are two formats", "Give only one of them")
    with RunStore.open() as run_store:
        result = run_store.result(run)
        if not html:
            return report(run_store, result, as_json)
        from arena.web.export import as_page

        # As bytes, since the page says that it is UTF-8 whatever the terminal is.
        click.echo(as_page(run_store, result.run).encode(errors="replace"))
        return result.exit_status


@click.command("apply")
@click.argument("run")
@click.option("--force", is_flag=True, help="Take the best candidate of a rejected run.")
@click.option("--with-tests", is_flag=True, help="Add those of the tester's tests that pass.")
@json_option
def apply_command(run: str, force: bool, with_tests: bool, as_json: bool) -> None:
    """Put the patch of RUN into the working tree: all of it, or on a conflict none."""
    with RunStore.open() as run_store:
        found = run_store.journal.find(run)
        landing = run_store.apply(found, force=force, with_tests=with_tests)
    if as_json:
        say_json({"run": found, **dump(landing)})
    else:
        say(landed(landing))


def landed(landing: Landing) -> str:
    if not landing.files:
        return "The working tree holds this change already."
    said = f"Applied to {one_line(', '.join(landing.files), 400)}."
    if landing.exact:
        return said
    return f"{said} With your own edits since the run, this tree is unchecked: run `arena verify`."
