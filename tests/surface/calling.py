"""The `arena` command, called in this process: a hundred processes would take too long."""

import contextlib
import json

import pytest
from click.testing import CliRunner

from arena.cli.main import arena


def say(*words, status=0):
    """What the command prints. An `ArenaError` is raised as it is."""
    done = CliRunner().invoke(arena, [str(word) for word in words], standalone_mode=False)
    if done.exception:
        raise done.exception
    assert (done.return_value or 0) == status, f"arena {words}: {done.output}"
    return done.stdout


def ask(*words, status=0):
    return json.loads(say(*words, "--json", status=status))


@contextlib.contextmanager
def inside(folder):
    """In `folder`/project, as the user whose home is `folder`/home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "project")
        patch.setenv("ARENA_HOME", str(folder / "home"))
        yield patch
