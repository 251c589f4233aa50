"""What the machine can do to a journal: its clock, its disks, its locale and Ctrl-C."""

import contextlib
import time

import pytest

from arena.core.errors import SetupError, UsageError
from arena.core.events import Dispatched, Noted, Started
from arena.core.task import Task
from arena.journal import database
from arena.journal.masking import as_given
from arena.journal.opening import open_journal
from arena.settings import Home, Settings
from arena.workspace.project import Project
from tests.journal.sample import note, record


def test_runs_keep_their_order_when_the_clock_steps_back(journal, monkeypatch):
    runs, now = [], time.time
    for step in (0, 30, 60):
        monkeypatch.setattr(time, "time", lambda step=step: now() - step)
        runs.insert(0, record(journal).run)
    assert [journal.audit(run) for run in runs] == [None] * 3
    assert journal.find("last") == runs[0]
    (newest,) = journal.summaries(1)
    assert [newest.run, *(s.run for s in journal.summaries(before=newest.started))] == runs


@pytest.mark.parametrize("is_committed", [True, False])
def test_an_interrupted_write_is_not_taken_for_another_process(journal, monkeypatch, is_committed):
    log, commit = journal.log("run"), journal.database.transaction

    def interrupted(work):
        if is_committed:
            commit(work)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(journal.database, "transaction", interrupted)
        log.append(note("struck"))
    log.append(note("stopped"))
    assert log.events == journal.log("run").events and len(log.events) == 1 + is_committed


def test_a_step_is_given_back_whole_and_stored_masked(journal, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "Zk8wq3Lp")
    said = note("[secret] Zk8wq3Lp [secret:DB_PASSWORD]")
    assert journal.log("run").step("a", Noted, lambda: said) == said
    assert journal.log("run").recall("a", Noted) == said
    assert journal.events("run")[0].data["text"] == "[secret] [secret] [secret:DB_PASSWORD]"


def test_a_mask_is_filled_only_from_the_environment_that_made_it(journal, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "Zk8wq3Lp")
    log = journal.log("run")
    log.append(Started(command="run", task=Task("Print Zk8wq3Lp"), base=""))
    log.append(note("Zk8wq3Lp"), "a")
    assert as_given(log.events)[0].read(Started).task.text == "Print Zk8wq3Lp"
    monkeypatch.delenv("SHOP_API_KEY")
    with pytest.raises(UsageError, match=r"\$SHOP_API_KEY, which is not set"):
        as_given(log.events)
    log.append(Dispatched(queue="arena"))
    monkeypatch.setenv("SHOP_API_KEY", "the-workers-own-1")
    assert log.recall("a", Noted).text == "[secret]"
    with pytest.raises(UsageError, match="the fleet is sent no secrets"):
        as_given(log.events)


def test_a_password_that_is_one_of_arenas_words_breaks_no_record(journal, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "approved")
    assert journal.audit(record(journal).run) is None
    assert journal.summaries()[0].status == "approved"


def test_postgres_in_sql_ascii_keeps_text_as_text(postgres, tmp_path):
    postgres.query("CREATE DATABASE plain ENCODING 'SQL_ASCII' TEMPLATE template0")
    settings = Settings(journal_url=postgres.url.removesuffix("postgres") + "plain")
    with contextlib.closing(open_journal(Project(tmp_path), settings, Home.find())) as journal:
        log = record(journal)
        log.append(note("中文"), "步骤")
        assert journal.log(journal.find("last")).recall("步骤", Noted).text == "中文"


@pytest.mark.parametrize(("kind", "mode"), [("ext4", "wal"), ("nfs4", "delete"), ("9p", "delete")])
def test_wal_mode_is_only_for_a_local_disk(tmp_path, monkeypatch, kind, mode):
    file = tmp_path / "my share" / "journal.db"
    file.parent.mkdir()
    table = tmp_path / "mounts"
    monkeypatch.setattr(database, "MOUNTS", table)
    for more in ("", f"far:/x {tmp_path}/my\\040share {kind} rw 0 0\n"):
        table.write_text(f"/dev/a / ext4 rw 0 0\n{more}")
        with contextlib.closing(database.Sqlite(file)) as opened:
            found = opened.query("PRAGMA journal_mode")
    assert found == [(mode,)]


def test_an_empty_signing_key_is_named_before_any_work(repo, home):
    (home / "keys").mkdir()
    (home / "keys/signing.key").touch()
    with pytest.raises(SetupError, match=r"signing\.key is empty or damaged"):
        open_journal(Project(repo.path), Settings(), Home.find())
    done = repo.arena("doctor")
    assert done.status and "signing.key" in done.out
