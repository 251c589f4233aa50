"""What only a server can do to a journal."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.journal import postgres as adapter
from arena.journal.database import Unreachable
from arena.journal.log import Superseded
from arena.journal.opening import connect
from arena.settings import Settings
from tests.fleet.servers import free_port
from tests.journal.sample import note


@pytest.fixture
def settings(postgres):
    return Settings(journal_url=postgres.url)


def texts(journal):
    return [event.data["text"] for event in journal.log("run").events]


def test_a_write_waits_out_a_crash(journal, postgres):
    log = journal.log("run")
    log.append(note("before"))
    postgres.crash()
    with ThreadPoolExecutor() as pool:
        written = pool.submit(log.append, note("during"))
        postgres.start()
        assert written.result().seq == 2
    assert texts(journal) == ["before", "during"]


def test_a_server_that_stays_away_is_reported(postgres):
    database = adapter.Postgres(postgres.url, "none", patience=0.3)
    postgres.stop()
    try:
        with pytest.raises(Unreachable, match=f"127.0.0.1:{postgres.port} cannot be reached"):
            database.query("SELECT 1")
    finally:
        postgres.start()
    assert database.query("SELECT 1") == [(1,)]


def test_a_commit_whose_answer_was_lost_is_stored_once(journal, monkeypatch):
    log, connection = journal.log("run"), journal.database._connection
    commit = connection.commit

    def commit_and_break():
        commit()
        connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    monkeypatch.setattr(connection, "commit", commit_and_break)
    log.append(note("once"))
    log.append(note("next"))
    assert connection.closed
    assert texts(journal) == ["once", "next"]


def test_a_writer_frozen_in_its_transaction_locks_nobody_out(journal, reopen, monkeypatch):
    frozen, successor = journal.log("run"), reopen().log("run")
    is_frozen, wake, store = threading.Event(), threading.Event(), frozen._store

    def store_and_freeze(execute, *rest):
        store(execute, *rest)
        ((limit,),) = execute("SHOW idle_in_transaction_session_timeout")
        assert limit == "10s"
        execute("SET LOCAL idle_in_transaction_session_timeout = 200")
        is_frozen.set()
        wake.wait()

    monkeypatch.setattr(frozen, "_store", store_and_freeze)
    with ThreadPoolExecutor() as pool:
        late = pool.submit(frozen.append, note("late"))
        late.add_done_callback(lambda _: is_frozen.set())
        is_frozen.wait()
        try:
            successor.append(note("successor"))
        finally:
            wake.set()
        assert isinstance(late.exception(), Superseded)
    assert texts(journal) == ["successor"]


def test_a_bad_address_gets_a_remedy_and_never_shows_its_password(postgres):
    here, closed = f"127.0.0.1:{postgres.port}", f"127.0.0.1:{free_port()}"
    for url, said in {
        f"postgresql://arena:hunter22@{here}/postgres": "password authentication failed",
        f"postgresql://arena:hunter22@{closed}/postgres": "Connection refused",
        f"postgresql://arena:hunter22@{here}/postgres?colour=1": "is malformed",
        f"mysql://arena:hunter22@{here}/postgres": "is not a Postgres address",
    }.items():
        with pytest.raises((Unreachable, UsageError), match=said) as caught:
            connect(url, "name")
        assert "hunter22" not in str(caught.value)
    with pytest.raises(UsageError, match="journal_name"):
        connect(postgres.url, 'a"; b')


@given(st.text("ab@/:%?#&= ", min_size=1, max_size=6))
def test_a_password_is_read_whole_or_refused(password):
    try:
        options = adapter._parsed(f"postgresql://user:{password}@127.0.0.1:1/db")
    except UsageError:
        return
    assert (options["host"], options["port"], options["dbname"]) == ("127.0.0.1", "1", "db")


def test_the_commands_use_the_journal_that_the_url_names(repo, postgres):
    repo.commit({"a.txt": "a\n"})
    repo.write({"a.txt": "b\n"})
    env = {"ARENA_JOURNAL_URL": postgres.url}
    run = repo.arena("verify", "--check", "grep b a.txt", "--json", env=env).json["run"]
    assert [row["run"] for row in repo.arena("list", "--json", env=env).json] == [run]
    assert not (repo.path / ".arena/journal.db").exists()
