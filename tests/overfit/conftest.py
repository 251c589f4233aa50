import pytest

from tests.support.bench import open_workspace
from tests.support.project import Repo


@pytest.fixture(scope="package")
def workspace(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARENA_HOME", str(tmp_path_factory.mktemp("home")))
        return open_workspace(Repo(tmp_path_factory.mktemp("overfit")).path)[0]
