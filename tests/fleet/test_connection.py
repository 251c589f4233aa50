import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import SetupError, UsageError
from arena.fleet.connection import API_KEY, endpoint
from arena.fleet.dispatcher import Dispatcher
from arena.settings import Settings
from tests.fleet.front import Front, certificates
from tests.fleet.servers import free_port

KEY = "1201102212011022110022"


def test_a_run_goes_over_tls_with_the_api_key(site, temporal, tmp_path):
    seats = ("--solver-cmd", f"echo a${API_KEY} >a", "--reviewer-cmd", """echo '{"findings":[]}'""")
    with Front(tmp_path, temporal.port) as front:
        for name in ("submitter", "ash"):
            with (site.home(name) / "arena.toml").open("a") as file:
                file.write(f'temporal_ca = "{front.authority}"\n')
        env = {"ARENA_TEMPORAL_ADDRESS": front.address, API_KEY: KEY}
        assert "over TLS; 0 worker(s)" in site.arena("doctor", **env).out
        assert front.has_heard(KEY)
        worker = site.worker("ash", *seats, **env)
        done = site.arena("run", "Add a file", "--check", "grep -x a a", "--fleet", **env)
        worker.signal(signal.SIGTERM)
        assert (done.status, worker.wait()) == (0, 0), done.err


def test_each_fault_of_the_connection_has_its_message(temporal, tmp_path, monkeypatch):
    monkeypatch.setenv(API_KEY, KEY)
    (other := tmp_path / "other").mkdir()
    certificates(other)
    with Front(tmp_path, temporal.port) as front:
        good = {"temporal_address": front.address, "temporal_ca": front.authority}
        for change, said in (
            ({"temporal_ca": str(other / "authority.pem")}, "over TLS: InvalidCertificate"),
            ({"temporal_ca": str(other / "server.key")}, "no readable certificate"),
            ({"temporal_address": f"127.0.0.1:{free_port()}"}, "Connection refused"),
            ({"temporal_address": temporal.address}, "`temporal_tls`"),
            ({"temporal_namespace": "nowhere"}, "Check `temporal_namespace`"),
        ):
            heard = front.heard
            with pytest.raises((SetupError, UsageError), match=said) as caught:
                Dispatcher(Settings(**good | change))
            assert KEY not in str(caught.value)
            assert front.heard == heard or "temporal_namespace" in change


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("localhost", ("localhost:7233", False)),
        (" [::1]:7000\n", ("[::1]:7000", False)),
        ("https://127.0.0.1:443/", ("127.0.0.1:443", True)),
        ("temporal.example:7233", ("temporal.example:7233", True)),
        ("http://temporal.example", ("temporal.example:7233", False)),
    ],
)
def test_tls_is_on_unless_the_server_is_here_or_the_user_says_so(address, expected):
    assert endpoint(Settings(temporal_address=address)) == expected


def test_a_key_never_leaves_the_machine_in_the_clear(monkeypatch):
    monkeypatch.setenv(API_KEY, KEY)
    with pytest.raises(UsageError, match="in the clear"):
        endpoint(Settings(temporal_address="temporal.example", temporal_tls=False))


@given(st.text("ab.:/[]@ 0179", max_size=12))
def test_any_address_is_refused_or_gives_a_port(address):
    try:
        found, _ = endpoint(Settings(temporal_address=address))
    except UsageError:
        return
    assert 0 < int(found.rpartition(":")[2]) < 65536
