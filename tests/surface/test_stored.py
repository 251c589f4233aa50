"""What each release stored opens whole in this one. Mend the code, and never a fixture."""

import contextlib
import json
import re
import sqlite3
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from arena.core.codec import dump
from arena.core.errors import ArenaError
from arena.engine.storage.run_store import RunStore
from arena.journal import chain, receipt
from arena.roles import lessons
from arena.settings import Home, load
from tests.fleet.servers import Postgres
from tests.support.cast import NO_FINDINGS, seats
from tests.support.project import Repo
from tests.support.scripted import Scripted
from tests.surface import fixtures, records, scene
from tests.surface.calling import ask, inside, say

_EXIT = {"approved": 0, "answered": 0, "rejected": 1, "error": 3}
FIRST = "1"
later_releases = pytest.mark.parametrize(
    "old", sorted({*fixtures.names()} - {FIRST}), indirect=True
)


@pytest.fixture(params=fixtures.names())
def old(request, tmp_path):
    manifest = fixtures.unpack(request.param, tmp_path)
    with inside(tmp_path):
        repo = Repo(tmp_path / "project", git=False)
        yield SimpleNamespace(**manifest, name=request.param, folder=tmp_path, repo=repo)


def within(now, then):
    """`now` without the fields that were added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: within(now[name], then[name]) for name in now if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [within(*pair) for pair in zip(now, then, strict=True)]
    return now


def uncounted(stats):
    """Without the figures that CHANGELOG.md redefines: the run that its user rejected is out."""
    if isinstance(stats, dict):
        return {name: uncounted(stats[name]) for name in stats if not name.startswith("complet")}
    return [uncounted(one) for one in stats] if isinstance(stats, list) else stats


def events(run=None):
    with RunStore.open() as store:
        journal = store.journal
        return [e for one in ([run] if run else journal.chains()) for e in journal.log(one).events]


def assert_read_whole(stored):
    kinds = records.events()
    for event in stored:
        assert within(dump(event.read(kinds[event.kind])), event.data) == event.data
    return {event.kind for event in stored}


def test_every_event_is_read_whole(old):
    """The first fixture holds 44 kinds. A kind added later need not be in any fixture."""
    assert len(assert_read_whole(events())) >= 44


def test_commands_say_what_they_said_before_and_after_an_audit(old):
    """An audit rebuilds the summaries."""
    for _ in range(2):
        for words, then in old.printed.items():
            status = _EXIT[then["status"]] if words.startswith("show") else 0
            then = uncounted(then) if (words, old.name) == ("stats", FIRST) else then
            assert within(ask(*words.split(), status=status), then) == then, words
        completed = old.printed["stats"]["total"]["completed"] - (old.name == FIRST)
        assert ask("stats")["total"]["completed"] == completed
        assert ask("audit")["audited"] > len(old.printed["list"])


def test_each_run_can_be_shown_as_text_and_as_a_page(old):
    for name, run in old.runs.items():
        then = old.printed[f"show {run}"]
        assert say("show", run, status=_EXIT[then["status"]]).strip(), name
        assert run in say("show", run, "--html", status=_EXIT[then["status"]]), name
    assert "No comment" in Path(old.printed[f"show {old.runs['mended']}"]["whiteboard"]).read_text()


def test_an_edit_still_fails_the_audit(old):
    with RunStore.open() as store:
        store.journal.database.query("UPDATE events SET data = replace(data, 'twice', 'thrice')")
    assert "was edited" in say("audit", old.runs["mended"], status=1)


def test_a_receipt_holds_for_the_tree_that_its_run_delivers(old):
    file = old.folder / old.files["receipt.json"]
    assert ask("receipt", "check", file, status=1)["state"] == "stale"
    assert ask("apply", old.runs["mended"])["files"] == ["double.sh"]
    assert ask("receipt", "check", file)["state"] == "valid"
    file.write_text(file.read_text().replace("twice", "thrice"))
    assert ask("receipt", "check", file, status=1)["state"] == "forged"


def resumed(run, *flags):
    """The events that are added, once it is plain that no finished step was done again."""
    before = events(run)
    result = ask("resume", run, *flags)
    assert (result["status"], result["proof"]) == ("approved", "fixed")
    after = events(run)
    assert after[: len(before)] == before
    steps = (e for e in after if e.kind in ("proposed", "examined", "decided"))
    assert max(Counter((e.kind, e.data["scope"], e.data["round"]) for e in steps).values()) == 1
    return after[len(before) :]


def test_a_killed_run_goes_on_from_its_second_round(old):
    added = resumed(old.runs["killed"])
    assert [event.data["round"] for event in added if event.kind == "proposed"] == [2]


def test_a_stopped_plan_goes_on_and_repeats_no_paid_call(old):
    with Scripted(scene.team()) as server:
        added = resumed(old.runs["stopped"], *server.flags)
    assert seats(server)[0] == "reviewer" and "planner" not in seats(server)
    assert not [e for e in added if e.kind == "proposed" and e.data["scope"].startswith("part")]


@later_releases
def test_a_question_that_was_waiting_can_be_answered(old):
    assert ask("answer", old.runs["waiting"], "yes")["status"] == "approved"


@later_releases
def test_the_records_of_the_tester_the_referee_and_the_user_are_there(old):
    kinds = {"tests_written", "tested", "probed", "predicted", "ruled", "user_answered"}
    assert kinds | {"hired", "repairing", "contest-rated"} <= assert_read_whole(events())


def test_a_finished_batch_is_not_done_again(old):
    assert ask(*scene.BATCH)["counts"] == {"approved": 2}
    assert len(ask("list")) == len(old.printed["list"])


def test_the_lesson_still_guards_and_its_role_still_reviews(old):
    [lesson] = ask("lessons")
    old.repo.write({"notes.txt": "TODO\n"})
    assert lesson["check"] in say("verify", "--check", "true", status=1)
    old.repo.write({"notes.txt": "Ready.\n"})
    reviewer = f"cat > {old.folder}/told; {NO_FINDINGS}"
    ask("verify", "--reviewer", "notes-reviewer", "--reviewer-cmd", reviewer)
    checklist = json.loads((old.folder / "told").read_text())["checklist"]
    assert {"Every note says who it is for.", f"[{lesson['id']}] {lesson['text']}"} <= {*checklist}
    assert "as operators would" in ask("roles", "show", "notes-reviewer")["prompt"]


def test_the_matrix_and_the_added_library_still_staff(old):
    team = ask("run", "Write a handbook article on doubling.", *scene.MENDS, "--dry-run")["team"]
    assert "notes-reviewer" in [member["role"] for member in team]
    best = ask("roles", "hire", "Profile shell scripts and make them quick")[0]
    assert "needless processes" in ask("roles", "show", best["id"])["prompt"]


def test_the_settings_mean_what_they_meant(old):
    read = {"arena.toml": old.repo.read("arena.toml").encode()}.get
    settings = load({}, home=Home.find(), root=old.repo.path, read=read, warn=pytest.fail)
    assert within(dump(settings), old.settings) == old.settings


def test_the_installed_hook_is_recognised(old):
    assert ask("hook", "uninstall")["changed"]


def test_the_contest_goes_on_and_sends_nothing_twice(old):
    ask("contest", "set", "--repo", old.folder / "studied.git", "--team", "none")
    state = ask("contest", "play", "--workers", 1)
    sent = [(attempt["level"], attempt["track"], attempt["value"]) for attempt in state["ledger"]]
    assert state["tally"]["tracks_closed"] == 2 and len(set(sent)) == len(sent)
    assert state["ledger"][0]["id"] == old.printed["contest status"]["ledger"][0]["id"]


def test_a_fleets_journal_on_postgres_opens(old):
    then = old.fleet["result"]
    with Postgres(durable=False) as server:
        server.query((old.folder / old.files["postgres.sql"]).read_text())
        own = f'journal_url = "{server.url}"\njournal_name = "{old.fleet["journal_name"]}"\n'
        Home.find().settings.write_text(own)
        assert {"dispatched", "claimed", "stored", "scan"} <= assert_read_whole(events())
        assert ask("audit")["ok"] and within(ask("show", "last"), then) == then
        assert list(Path(then["patch"]).parent.glob("logs/*"))
        assert ask("apply", "last")["files"] == ["double.sh"]


def test_a_journal_from_a_newer_arena_is_refused_and_left_as_it_is(old):
    file = old.folder / old.files["journal.db"]
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE format SET version = ?", (chain.FORMAT + 1,))
    before = file.read_bytes()
    for words in (["list"], ["verify"]):
        done = old.repo.arena(*words)
        assert (done.status, done.out, done.err.count("\n")) == (3, "", 1)
        assert f"format {chain.FORMAT + 1}" in done.err and "Upgrade Arena" in done.err
    assert file.read_bytes() == before


@pytest.mark.parametrize(("name", "module"), [("receipt.json", receipt), ("lesson.md", lessons)])
def test_a_file_from_a_newer_arena_is_refused(old, name, module):
    file = old.folder / old.files[name]
    file.write_text(re.sub(r'(format"?: )\d+', rf"\g<1>{module.FORMAT + 1}", file.read_text()))
    with pytest.raises(ArenaError, match="Upgrade Arena"):
        say("lessons") if module is lessons else say("receipt", "check", file)


def test_todays_formats_have_a_fixture():
    stored = [json.loads(f.read_bytes()) for f in fixtures.STORED.glob(f"*/{fixtures.MANIFEST}")]
    remedy = "A format has risen: add a fixture with `python -m tests.surface.record NAME`"
    assert records.formats() in [manifest["formats"] for manifest in stored], remedy


def test_a_fixture_names_no_other_path_than_its_own(old):
    files = (file for file in old.folder.rglob("*") if file.is_file())
    data = b"".join(file.read_bytes().replace(bytes(old.folder), b"x") for file in files)
    paths = set(re.findall(rb"(?<![\w/])/(?:home|opt|root|tmp|usr|work)/[a-z]+", data))
    assert paths == {bytes(fixtures.ORIGIN)}
