"""Real servers, started for each command and gone after it."""

import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.environment.test_setup import Site
from tests.fleet.servers import program


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_free(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.parametrize("how", ["", "--daemonize yes --pidfile ''"])
def test_checks_at_one_time_each_get_a_redis_of_their_own(repo, confined, port, how):
    services = (f"sleep 0.1; redis-server --port {port} --save '' {how}",)
    site = Site(repo, {}, services=services, **confined)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(site.says, [f"redis-cli -p {port} incr n"] * 2)) == ["1", "1"]
    assert is_free(port)


def test_postgres_starts_also_for_root_and_later_steps_can_use_it(repo, confined, port):
    programs, data = Path(program("initdb")).resolve().parent, '-D "$TMPDIR/pg"'
    sql = f"{programs}/psql -h 127.0.0.1 -p {port} -U postgres -Atc"
    services = (
        f"{programs}/initdb -N -A trust -U postgres {data} && "
        f'{programs}/postgres {data} -p {port} -k "$TMPDIR"',
        f"{sql} 'create table t as select 42'",
    )
    site = Site(repo, {}, services=services, **confined)
    answer, rights = site.says(f"{sql} 'table t'; grep CapPrm /proc/self/status").splitlines()
    assert answer == "42" and is_free(port)
    assert not confined["sandbox"] or int(rights.split()[1], 16) == 0


def test_a_service_that_fails_fails_the_command_with_its_last_words(repo):
    done = Site(repo, {}, services=("echo no licence; exit 7",)).run("echo ran")
    assert not done.ok and "exited with 7:\nno licence" in done.output and "ran" not in done.output


def test_a_server_ends_with_a_command_that_runs_out_of_time(repo, port):
    services = (f"redis-server --port {port} --save '' --daemonize yes --pidfile ''",)
    site = Site(repo, {}, services=services, sandbox=False)
    with site.workspace.checkout(site.base) as checkout:
        done = checkout.run(f"redis-cli -p {port} ping; sleep 100", timeout=2)
    assert done.timed_out and is_free(port)
