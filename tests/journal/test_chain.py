import json
import string

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from arena.core.errors import SetupError, UsageError
from arena.core.events import Handover, Noted, Started
from arena.core.record import records
from arena.core.task import Task
from arena.journal.chain import Head
from arena.journal.log import Altered, read_links
from arena.journal.views.run_state import RunState
from arena.settings import Settings
from tests.journal.sample import note, record

few = hypothesis_settings(max_examples=25)


def rechain(journal, run):
    """Mend every hash after an edit, as someone who knows the format would."""
    previous = ""
    for link in read_links(journal.database.query, run):
        previous = link.digest(previous)
        mended = "UPDATE events SET hash = ? WHERE run = ? AND seq = ?"
        journal.database.query(mended, previous, run, link.seq)
    return Head(run, link.seq, previous)


def set_head(journal, head):
    statement = "UPDATE heads SET seq = ?, hash = ?, signer = ?, signature = ? WHERE run = ?"
    journal.database.query(statement, *head[1:], head.run)


def trust(journal, *others):
    journal.keys.trusted_file.parent.mkdir(parents=True, exist_ok=True)
    journal.keys.trusted_file.write_text("".join(f"{o.keys.public} a worker\n" for o in others))


def test_any_text_comes_back_as_it_was_written(journal):
    @few
    @given(st.lists(st.text() | st.sampled_from(["\0", "?", "%s", "'; --"]), max_size=4))
    def check(texts):
        log = record(journal, texts)
        again = journal.log(log.run).events
        assert again == log.events
        assert [noted.text for noted in records(again, Noted)] == texts
        assert journal.audit(log.run) is None

    check()


def test_an_edit_to_any_column_of_any_event_is_found(journal):
    edits = ("time = time + 0.001", "kind = 'x'", "key = 'x'", "data = data || ' '", "hash = 'x'")

    @few
    @given(st.integers(1, 5), st.sampled_from(edits))
    def check(seq, edit):
        run = record(journal).run
        journal.database.query(f"UPDATE events SET {edit} WHERE run = ? AND seq = ?", run, seq)
        assert f"event {seq} was edited or moved" in journal.audit(run)

    check()


def test_any_removal_and_any_other_order_is_found(journal):
    @few
    @given(st.lists(st.integers(1, 5), unique=True))
    def check(kept):
        run, query = record(journal).run, journal.database.query
        query("UPDATE events SET seq = -seq WHERE run = ?", run)
        for place, seq in enumerate(kept, 1):
            query("UPDATE events SET seq = ? WHERE run = ? AND seq = ?", place, run, -seq)
        query("DELETE FROM events WHERE run = ? AND seq < 0", run)
        assert (journal.audit(run) is None) == (kept == [1, 2, 3, 4, 5])

    check()


@pytest.mark.parametrize(
    ("statements", "found"),
    [
        (["DELETE FROM events WHERE seq = 3"], "event 3 is missing"),
        (["DELETE FROM events WHERE seq > 3"], "its last events were removed"),
        (["DELETE FROM heads"], "its signed head is missing"),
        (["DELETE FROM events", "DELETE FROM heads"], "all its events were removed"),
    ],
)
def test_the_audit_says_what_is_gone(journal, statements, found):
    run = record(journal).run
    for statement in statements:
        journal.database.query(statement)
    assert journal.chains() == [run]
    assert found in journal.audit(run)


def test_a_cut_tail_with_its_head_moved_back_is_found(journal):
    log = record(journal)
    journal.database.query("DELETE FROM events WHERE seq = 5")
    moved = "UPDATE heads SET seq = 4, hash = (SELECT hash FROM events WHERE seq = 4)"
    journal.database.query(moved)
    assert "signature is false" in journal.audit(log.run)


def test_a_recomputed_chain_needs_a_trusted_key(journal, reopen):
    run = record(journal).run
    journal.database.query("UPDATE events SET data = replace(data, 'two', 'six')")
    head = rechain(journal, run)
    assert "its chain was rewritten" in journal.audit(run)
    journal.database.query("UPDATE heads SET hash = ?", head.hash)
    assert "signature is false" in journal.audit(run)
    set_head(journal, head.signed(reopen("stranger").keys))
    assert "is neither this user nor listed" in journal.audit(run)
    with pytest.raises(Altered):
        journal.log(run)


def test_every_writer_of_a_run_must_be_trusted_not_only_the_last(journal, reopen):
    first, second = reopen("first"), reopen("second")
    trust(first, journal)
    trust(second, journal, first)
    journal.log("run").append(Started(command="run", task=Task("A task"), base=""))
    first.log("run").append(note("from the first"))
    second.log("run").append(note("from the second"))
    trust(journal, first, second)
    signers = [left.signer for left in records(journal.log("run").events, Handover)]
    assert signers == [journal.keys.public, first.keys.public]
    trust(journal, second)
    assert f"up to event 3, its signer {first.keys.public}" in journal.audit("run")


def test_a_wait_for_another_writer_is_no_time_at_work(journal, reopen, monkeypatch):
    trust(other := reopen("other"), journal)
    journal.log("run").append(Started(command="run", task=Task("A task"), base=""))
    log, later = other.log("run"), journal.events("run")[0].time + 7200
    monkeypatch.setattr("time.time", lambda: later)
    log.append(note("two hours on"))
    assert RunState(log.events).seconds == 0


def test_a_step_is_performed_once(journal, reopen):
    assert journal.log("run").step("key", Noted, lambda: note("first")).text == "first"
    assert reopen().log("run").step("key", Noted, pytest.fail).text == "first"
    assert len(journal.events("run")) == 1


def test_runs_are_found_and_listed_and_their_summaries_rebuilt(journal):
    for run in ("ab12", "ab34", "cd56"):
        record(journal, run=run)
    assert [journal.find(name) for name in ("last", "c", "ab3")] == ["cd56", "cd56", "ab34"]
    for name in ("ab", "zz", "%", "a'b", "a\0"):
        with pytest.raises(UsageError):
            journal.find(name)
    listed = journal.summaries()
    assert [(s.run, s.status) for s in listed[:2]] == [("cd56", "approved"), ("ab34", "approved")]
    assert journal.summaries(1, before=listed[0].started) == listed[1:2]
    journal.database.query("DELETE FROM runs")
    assert [journal.audit(run) for run in journal.chains()] == [None] * 3
    assert journal.summaries() == listed


def test_a_newer_format_is_refused(journal, reopen):
    journal.database.query("UPDATE format SET version = 2")
    with pytest.raises(SetupError, match="has format 2 and this Arena reads format 1"):
        reopen()


def test_projects_do_not_see_each_other_and_reading_creates_nothing(journal, reopen, tmp_path):
    record(journal)
    assert reopen(project="other", create=False).summaries() == []
    assert not (tmp_path / "other").exists()
    assert reopen(project="other").chains() == []
    assert len(reopen(create=False).summaries()) == 1


def test_a_secret_of_the_environment_is_never_stored(journal, monkeypatch):
    @few
    @given(st.text(string.ascii_letters + '-_"\\/é', min_size=8, max_size=40), st.text(max_size=9))
    def check(key, around):
        monkeypatch.setenv("SOME_API_KEY", key := f"sk-7{key}")
        run = record(journal, [f"{around} {key} {around}"]).run
        rows = journal.database.query("SELECT data FROM events WHERE run = ?", run)
        assert not any(json.dumps(key)[1:-1] in data for (data,) in rows)
        assert "[secret]" in records(journal.events(run), Noted)[0].text

    check()


def test_connections_are_no_part_of_a_run():
    kept = Settings(journal_url="postgresql://u:hunter2@db/x", temporal_address="t:1").for_journal()
    assert "hunter2" not in json.dumps(kept)
    assert "temporal_address" not in kept
