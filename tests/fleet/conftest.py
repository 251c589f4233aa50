import pytest

from tests.fleet.servers import Postgres, Temporal
from tests.fleet.site import Site


@pytest.fixture(scope="package")
def postgres():
    with Postgres(durable=False) as server:
        yield server


@pytest.fixture(scope="package")
def temporal():
    with Temporal() as server:
        yield server


@pytest.fixture
def site(tmp_path, postgres, temporal):
    with Site(tmp_path, postgres, temporal, heartbeat_timeout=20) as opened:
        yield opened
