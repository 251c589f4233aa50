import pytest

from tests.support.cast import project
from tests.support.project import FIXED


@pytest.fixture
def red(repo):
    """A project whose `test_even` fails."""
    return project(repo)


@pytest.fixture
def green(repo):
    return project(repo, FIXED)
