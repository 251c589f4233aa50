import itertools

import pytest

from arena.checks.builtin import parse
from arena.checks.context import Context
from arena.core.task import Task
from arena.workspace.snapshot import snapshot
from tests.support.bench import open_workspace


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def check(repo, folder):
    """Run a built-in check on the project's files, after `change` if one is given."""
    stems = itertools.count()

    def run(command, change=None, *, task="", materials=(), timeout=120, at="", **settings):
        workspace, base = open_workspace(repo.path / at, **settings)
        repo.write(change or {})
        context = Context(
            workspace=workspace,
            task=Task.of(task, materials),
            base=base,
            tree=snapshot(workspace.store),
            baseline=None,
            timeout=timeout,
            folder=folder,
            stem=f"check{next(stems)}",
        )
        result = parse(command).run(context)
        assert (result.command, result.tree) == (command, context.tree)
        assert result.passed == (not result.findings)
        return result

    return run
