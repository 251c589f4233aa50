from types import SimpleNamespace

import pytest

from tests.support.project import Repo
from tests.trace.history import build_history


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    """A repository that tests only read, with its commits by name."""
    repo = Repo(tmp_path_factory.mktemp("history") / "project")
    return SimpleNamespace(repo=repo, path=repo.path, **build_history(repo))
