import pytest

from tests.landing.desk import Desk


@pytest.fixture
def desk(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    return Desk(repo)
