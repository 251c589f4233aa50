"""`arena trust`, and the question that other commands put on a terminal."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arena.cli.output import json_option, say, say_json, tell
from arena.core.errors import ArenaError, UsageError

if TYPE_CHECKING:
    from arena.settings.trust import Proposal


@click.command("trust")
@click.option("--yes", is_flag=True, help="Agree without being asked.")
@json_option
def trust_command(yes: bool, as_json: bool) -> int:
    """Agree to this project's hosted models, its `setup`, and what git ignores.

    Only these very values are trusted, and only in this folder.
    """
    from arena.engine.project_settings import untrusted
    from arena.settings import Home
    from arena.settings.trust import Trust
    from arena.workspace.project import Project

    project, home = Project.find(Path.cwd()), Home.find()
    asked = untrusted(project, home)
    if asked and not yes:
        if not has_terminal():
            _list(asked)
            raise UsageError("There is no terminal to ask on", "Run `arena trust --yes` to agree")
        if not _confirmed(asked):
            raise UsageError("Nothing was trusted", "Edit the values, or give your own as flags")
    Trust(home, project.root).grant(asked)
    if as_json:
        say_json({"trusted": [{"file": one.file, "setting": one.shown} for one in asked]})
    elif asked:
        say("\n".join(f"Trusted in {one.file}: {one.shown}" for one in asked))
    else:
        say("Nothing here waits for your trust.")
    return 0


def is_trusted_now(error: ArenaError) -> bool:
    """If a command stopped for want of trust, ask on the terminal. Yes lets it start again."""
    # A task given as `-` has been read, and cannot be read again.
    if not has_terminal() or "-" in sys.argv:
        return False
    from arena.settings.trust import Untrusted

    if not isinstance(error, Untrusted) or not _confirmed(error.proposals):
        return False
    error.trust.grant(error.proposals)
    return True


def has_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def _confirmed(asked: "Sequence[Proposal]") -> bool:
    _list(asked)
    return click.confirm("Trust these values?", default=False, err=True)


def _list(asked: "Sequence[Proposal]") -> None:
    tell("These can spend your money, run with your network or change a verdict:")
    for one in asked:
        tell(f"  {one.file}: {one.shown}")
