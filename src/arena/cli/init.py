"""`arena init`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arena.cli.output import json_option, say, say_json, tell
from arena.cli.trust import has_terminal

if TYPE_CHECKING:
    from arena.init.consent import Question
    from arena.init.initializing import Initialized


@click.command("init")
@click.option("--yes", is_flag=True, help="Agree without being asked, unless a secret is at risk.")
@json_option
def init_command(yes: bool, as_json: bool) -> int:
    """Find this project's checks, try them in the sandbox, and write arena.toml.

    It works out what they need, and asks before it lets them reach further. It calls no model.
    """
    from arena.init.initializing import initialize
    from arena.settings import Home
    from arena.workspace.project import Project

    def ask(question: "Question") -> bool | None:
        if yes and not question.needs_a_person:
            return True
        if not has_terminal():
            return None
        tell(str(question))
        return click.confirm("Allow it?", default=False, err=True)

    done = initialize(Project.find(Path.cwd()), Home.find(), ask, tell)
    if as_json:
        say_json(_as_json(done))
    else:
        _say(done)
    return 0


def _as_json(done: "Initialized") -> dict[str, Any]:
    from arena.init.plan import count

    checks = [
        {"command": run.command, "seconds": round(run.seconds, 1)}
        | {name: count(run, name) for name in ("passed", "failed", "skipped")}
        for run in done.runs
    ]
    return {
        "file": str(done.file),
        "settings": done.settings,
        "own_file": str(done.own_file),
        "own_settings": done.own_settings,
        "checks": checks,
        "notes": done.notes,
    }


def _say(done: "Initialized") -> None:
    for file, values in ((done.file, done.settings), (done.own_file, done.own_settings)):
        lines = [f"  {n} = {json.dumps(v, ensure_ascii=False)}" for n, v in values.items()]
        if lines:
            say("\n".join([f"Added to {file}:", *lines]))
    if "setup" in done.settings:
        say("`setup` runs in Arena's own copies of the project. Nothing is installed in yours.")
    for note in done.notes:
        say(note)
    ending = "Commit arena.toml to share it." if done.settings else "arena.toml needs no change."
    say(f"The checks work in the sandbox. {ending}")
