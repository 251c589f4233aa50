"""`arena worker`."""

import os
import socket
import time
from typing import Any

import click

from arena.cli import flags
from arena.cli.output import tell
from arena.core.text import one_line
from arena.fleet import require_fleet
from arena.settings import Home, load


@click.command("worker")
@click.option("--jobs", type=click.IntRange(1, 1000), default=4, help="Runs at once. Default 4.")
@click.option("--task-queue", metavar="NAME", help="Temporal's task queue. Default arena.")
@click.option("--name", metavar="TEXT", help="Shown in the journal. Default HOST-PID.")
@click.option(
    "--drain",
    type=click.IntRange(0, 10**6),
    default=600,
    metavar="S",
    help="How long runs may go on after SIGTERM. Default 600.",
)
@click.option("--allow-commands", is_flag=True, help="Run a submitter's own commands and agents.")
@flags.concurrency
@flags.sandbox
@flags.solvers
@flags.models
def worker_command(
    jobs: int, name: str | None, drain: int, allow_commands: bool, **given: Any
) -> None:
    """Take runs and scans from the fleet until SIGTERM.

    Endpoints, keys and the sandbox are this worker's own. Its models and commands serve the runs
    that name none.
    """
    home = Home.find()
    settings = load(given, home=home)
    require_fleet(settings)
    from arena.fleet.worker import WorkerOptions, serve

    name = one_line(name or "", 80) or f"{socket.gethostname()}-{os.getpid()}"
    options = WorkerOptions(name=name, jobs=jobs, drain=drain, allow_commands=allow_commands)
    serve(options, settings, home, lambda text: tell(f"{time.strftime('%H:%M:%S')} {text}"))
