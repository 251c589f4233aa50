from types import SimpleNamespace

import pytest

from tests.support.project import Repo
from tests.trace.story import tell_story


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    """A repository that tests only read, with its commits by name."""
    repo = Repo(tmp_path_factory.mktemp("story") / "project")
    return SimpleNamespace(repo=repo, path=repo.path, **tell_story(repo))
