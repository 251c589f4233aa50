"""Every test that takes `journal` or `reopen` runs on SQLite and on Postgres."""

import contextlib

import pytest

from arena.journal.opening import open_journal
from arena.settings import Home, Settings
from arena.workspace.project import Project
from tests.fleet.servers import Postgres


@pytest.fixture(scope="package")
def postgres():
    with Postgres(durable=False) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request):
    url = request.getfixturevalue("postgres").url if request.param == "postgres" else None
    return Settings(journal_url=url)


@pytest.fixture
def reopen(settings, tmp_path):
    """Another connection to the journal, as this user or as the one with the given name."""
    with contextlib.ExitStack() as stack:

        def opened(user=None, project="project", **options):
            home = Home(*[tmp_path / user] * 3) if user else Home.find()
            journal = open_journal(Project(tmp_path / project), settings, home, **options)
            return stack.enter_context(contextlib.closing(journal))

        yield opened


@pytest.fixture
def journal(reopen):
    return reopen()
