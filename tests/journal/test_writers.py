import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from arena.journal.journal import Journal
from arena.journal.keys import Keys
from arena.journal.log import Superseded
from tests.journal.sample import count_up, counted, note, record


def test_a_replaced_writer_can_add_nothing(journal, reopen):
    old = journal.log("run")
    old.append(note("old"))
    assert not old.is_superseded()
    reopen().log("run").append(note("new"))
    assert old.is_superseded()
    for _ in range(2):
        with pytest.raises(Superseded):
            old.append(note("late"))
    assert [event.data["text"] for event in journal.log("run").events] == ["old", "new"]


def test_racing_writers_create_the_journal_and_take_each_place_once(reopen):
    together = threading.Barrier(6)

    def write(_):
        together.wait()
        count_up(reopen(), 10)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    assert counted(reopen()) == list(range(60))


def test_threads_share_one_journal(journal):
    with ThreadPoolExecutor(6) as pool:
        runs = [log.run for log in pool.map(lambda _: record(journal), range(12))]
    assert [journal.audit(run) for run in runs] == [None] * 12


def test_a_failed_transaction_leaves_nothing(journal):
    def work(execute):
        execute("INSERT INTO format (version) VALUES (7)")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        journal.database.transaction(work)
    assert journal.database.query("SELECT version FROM format") == [(1,)]


def test_sixteen_processes_on_one_new_sqlite_file_lose_nothing(tmp_path, home):
    words = [sys.executable, "-m", "tests.journal.sample", tmp_path]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    root = Path(__file__).parents[2]
    writers = [subprocess.Popen(words, cwd=root, text=True, **pipes) for _ in range(16)]
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 16
    for writer in writers:
        writer.stdin.close()
    assert [(writer.stderr.read(), writer.wait()) for writer in writers] == [("", 0)] * 16
    journal = Journal.open(tmp_path / ".arena/journal.db", Keys(home / "keys"))
    assert [summary.status for summary in journal.summaries()] == ["approved"] * 64
    assert journal.database.query("SELECT COUNT(*) FROM events") == [(64 * 12 + 128,)]
    assert counted(journal) == list(range(128))
    assert {journal.audit(chain) for chain in journal.chains()} == {None}
