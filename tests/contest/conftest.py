import pytest

from tests.contest.table import Table, World


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("world"))


@pytest.fixture
def table(world, tmp_path):
    return Table(world, tmp_path)


@pytest.fixture(autouse=True)
def shared_cache(world, monkeypatch):
    """One side repository for the whole run, in place of one for each test."""
    monkeypatch.setenv("ARENA_HOME", str(world.folder / "home"))
