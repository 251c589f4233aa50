"""`arena batch`."""

import contextlib
import hashlib
import math
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import click

from arena.batch import formats
from arena.batch.executor import Executor, Threads
from arena.batch.manifest import recorded
from arena.batch.results import Overlap, RowResult, as_csv, exit_status, line_of, overlaps
from arena.batch.rows import Row, read_rows
from arena.batch.work import Batch, BatchLimits
from arena.cli import flags
from arena.cli.output import json_option, say, say_json, say_table, tell
from arena.core.budget import Usage
from arena.core.codec import dump
from arena.core.errors import Cancelled, UsageError
from arena.core.text import one_line, printable
from arena.engine.intake import Intake
from arena.engine.storage.run_store import RunStore
from arena.fleet import open_fleet
from arena.system.files import write_whole

_LOCAL_JOBS = 4
_MOST_OVERLAPS = 20
_TOKENS, _DOLLARS = click.IntRange(1, 10**15), click.FloatRange(0, 10**8)
_SECONDS = click.FloatRange(0, 10**8, min_open=True)


@click.command("batch")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--format", "form", type=click.Choice(["jsonl", "csv", "lines"]), help="If unclear.")
@click.option("--jobs", type=click.IntRange(1, 10**5), help="At once. Default 4; on a fleet, all.")
@click.option("--max-tokens", "tokens", type=_TOKENS, metavar="N", help="For the whole batch.")
@click.option("--max-cost", "cost", type=_DOLLARS, metavar="USD", help="For the whole batch.")
@click.option("--max-time", "seconds", type=_SECONDS, metavar="S", help="For the whole batch.")
@click.option("--task-tokens", "max_tokens", type=_TOKENS, metavar="N", help="For each task.")
@click.option("--task-cost", "max_cost", type=_DOLLARS, metavar="USD", help="For each task.")
@click.option("--task-time", "max_time", type=_SECONDS, metavar="S", help="For each task.")
@click.option("--max-rounds", type=int, metavar="N", help="For each task. Default 8.")
@flags.concurrency
@flags.checks
@flags.solving
@flags.solvers
@flags.models
@flags.review
@flags.confinement
@click.option("--fleet", is_flag=True, help="Give the tasks to the fleet's workers.")
@click.option("--fresh", is_flag=True, help="Do again what earlier tries have finished.")
@click.option("--retry-rejected", is_flag=True, help="Give each rejected row a new run.")
@click.option("--dry-run", is_flag=True, help="Check the rows and list them. Spend nothing.")
@click.option("--csv", "export", type=click.Path(dir_okay=False), help="Write the results here.")
@json_option
def batch_command(
    file: str, fleet: bool, fresh: bool, dry_run: bool, export: str | None, **given: Any
) -> int:
    """Run each task in FILE: JSON Lines, CSV, or one task a line. `-` reads stdin.

    Run it again to do only what is unfinished. Exit status: 0 all approved or answered,
    1 some rejected, 3 some unfinished.
    """
    as_json, jobs, warn = given.pop("as_json"), given.pop("jobs"), cache(tell)
    form, to_retry = given.pop("form"), given.pop("retry_rejected")
    totals = {name: given.pop(name) for name in ("tokens", "cost", "seconds")}
    if any(math.isnan(total or 0) for total in totals.values()):
        raise UsageError("--max-cost and --max-time take a number", "Give one")
    if totals["cost"] is not None:
        given["require_price"] = True
    _check_export(export, file)
    source, data = _read(file)
    rows = read_rows(data, source, Path(file).parent, form, warn)
    limits = BatchLimits(jobs=jobs or (len(rows) if fleet else _LOCAL_JOBS), **totals)
    with RunStore.open(create=not dry_run) as run_store, contextlib.ExitStack() as stack:
        batch = Batch(Intake(run_store, given, warn=warn, remote=fleet), source, rows, form)
        if dry_run:
            return _list(rows, as_json)
        executor: Executor = Threads(run_store, limits.jobs, warn)
        if fleet:
            executor = stack.enter_context(open_fleet(run_store, given, warn))
        stack.enter_context(batch.opened(_identity(run_store, file, data), fresh=fresh))
        if to_retry:
            batch.retry_rejected()
        try:
            with _progress(batch.lines, batch.finished) as on_end:
                batch.work(executor, limits, on_end)
        except KeyboardInterrupt:
            raise Cancelled(remedy="Run the same command to go on") from None
        finally:
            _report(batch, overlaps(run_store, batch.lines), export, as_json)
    return 3 if batch.halted else exit_status(batch.lines)


def rows_and_runs(run_store: RunStore, file: str) -> list[RowResult]:
    """Give the results of a batch file's rows so far, in the file's order."""
    source, data = _read(file)
    runs, form = recorded(run_store.journal, _identity(run_store, file, data))
    if not runs:
        raise UsageError(f"{source} has not been run here", f"Run `arena batch {file}` first")
    rows = read_rows(data, source, Path(file).parent, form)
    return [line_of(run_store, row, runs.get(row.key)) for row in rows]


def _read(file: str) -> tuple[str, bytes]:
    with click.open_file(file, "rb") as stream:
        return "stdin" if file == "-" else file, stream.read(formats.MOST_BYTES + 1)


def _identity(run_store: RunStore, file: str, data: bytes) -> str:
    """Identify a batch by its path, so that it can be edited between tries; a pipe by its hash."""
    if file == "-" or not Path(file).is_file():
        return hashlib.sha256(data).hexdigest()
    return os.path.relpath(Path(file).resolve(), run_store.project.root)


def _check_export(export: str | None, file: str) -> None:
    if export and Path(export).resolve() == Path(file).resolve():
        raise UsageError("--csv would overwrite the tasks", "Name another file")
    if export and not os.access(Path(export).resolve().parent, os.W_OK):
        raise UsageError(f"{export} cannot be written", "Name a file in a folder that exists")


def _list(rows: Sequence[Row], as_json: bool) -> int:
    if as_json:
        say_json([{"id": row.id, "task": row.task.text, **dump(row.flags)} for row in rows])
    else:
        listed = ((r.id, "; ".join(r.flags.get("checks", ())), r.task.text) for r in rows)
        say_table(("ID", "OWN CHECKS", "TASK"), listed)
    return 0


@contextlib.contextmanager
def _progress(lines: Sequence[RowResult], done: int) -> Iterator[Callable[[RowResult], None]]:
    """Print a line for each task that ends and, on a terminal, a bar under them."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
    from rich.text import Text

    if done:
        tell(f"{done} of {len(lines)} finished earlier; --fresh does them again.")
    console, is_seen = Console(stderr=True, highlight=False), sys.stderr.isatty()
    parts = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*parts, console=console, transient=True, disable=not is_seen) as progress:
        bar = progress.add_task("", total=len(lines), completed=done)

        def on_end(line: RowResult) -> None:
            progress.advance(bar)
            count = f"[{progress.tasks[0].completed:.0f}/{len(lines)}]"
            said = line.message if line.status == "error" else line.reason
            console.print(
                Text(printable(f"{count} {line.id} {line.shown_status}: {said}")), soft_wrap=True
            )

        yield on_end


def _report(batch: Batch, shared: Sequence[Overlap], export: str | None, as_json: bool) -> None:
    lines = batch.lines
    counts, usage = Counter(line.status for line in lines), sum((n.usage for n in lines), Usage())
    if as_json:
        totals = {"counts": counts, "usage": dump(usage), "halted": batch.halted or None}
        say_json({**totals, "tasks": dump(lines), "overlaps": dump(shared)})
    else:
        header = ("ID", "RUN", "STATUS", "REASON", "PROOF", "TOKENS", "TASK")
        say_table(header, map(_cells, lines))
        cost = "cost unknown" if usage.cost is None else f"${usage.cost:.2f}"
        shown = Counter(line.shown_status for line in lines)
        tally = ", ".join(f"{count} {status}" for status, count in shown.most_common())
        say(f"\n{tally}. {usage.calls} call(s), {usage.tokens:,} tokens, {cost}.")
        for line in _what_next(lines, shared):
            say(line)
    if batch.halted:
        tell(f"arena: {batch.halted}")
    if export:
        write_whole(Path(export).resolve(), as_csv(lines))


def _what_next(lines: Sequence[RowResult], shared: Sequence[Overlap]) -> Iterator[str]:
    for line in lines:
        if line.questions:
            yield f"\nRow {line.id} needs you: arena answer {line.run} yes"
            yield from (f"  [{one.id}] {one_line(one.text, 600)}" for one in line.questions)
    if shared:
        yield "\nThese runs overlap; `arena land --batch FILE` merges them:"
        yield from (
            f"  {one.file}: {one_line(', '.join(one.runs), 300)}" for one in shared[:_MOST_OVERLAPS]
        )
        if len(shared) > _MOST_OVERLAPS:
            yield f"  … and {len(shared) - _MOST_OVERLAPS} more files, which --json lists"


def _cells(line: RowResult) -> tuple[object, ...]:
    start = (line.id, line.run or "", line.shown_status, line.reason, line.proof)
    return (*start, line.usage.tokens, one_line(line.task, 50))
