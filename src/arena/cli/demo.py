"""`arena demo`."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from arena.cli import flags
from arena.cli.output import json_option, tell
from arena.cli.run import finish, work_on
from arena.core.task import Task
from arena.engine.intake import Intake
from arena.engine.storage.run_store import RunStore

_CHECK = "python3 -m unittest"
_SEATS = (
    *("solver_cmd", "agent", "strong_model", "reviewer_model", "reviewer_cmd", "reviewer_agent"),
    *("tester_model", "tester_cmd", "tester_agent", "referee_model"),
)


@click.command("demo")
@flags.solvers
@flags.models
@flags.limits
@json_option
def demo_command(as_json: bool, **given: Any) -> int:
    """Mend a small failing project, in a temporary folder, with the embedded model."""
    example, folder = Path(__file__).parents[1] / "example", tempfile.mkdtemp(prefix="arena-demo-")
    for file in example.glob("*.py"):
        shutil.copy(file, folder)
    task = Task.of((example / "TASK.txt").read_text())
    tell(f"In {folder}:\n$ arena run '{task.text}' --check '{_CHECK}' --apply\n")
    # The user's own settings may name a paid model or agent, and a demo should cost nothing.
    given |= {"model": given["model"] or "local", "checks": (_CHECK,)}
    given["reviewer_model"] = given["reviewer_model"] or given["model"]
    seats = {name: given[name] for name in _SEATS}
    with RunStore.open(Path(folder), create=True) as run_store:
        intake = Intake(run_store, given, warn=tell)
        run = replace(intake, settled=replace(intake.settings(), **seats)).run(task)
        return finish(run_store, work_on(run_store, run), as_json, to_apply=True)
