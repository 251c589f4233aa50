import pytest

from tests.integrations.sign import FILES


@pytest.fixture
def sign(repo):
    """A committed project whose check fails until sign.txt says "open"."""
    repo.commit(FILES)
    return repo
