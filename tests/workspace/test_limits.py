"""Past a limit on size: one message with its cause and remedy, and nothing lost."""

import os
from pathlib import Path

import pytest

from arena.agents.editing.files import MAX_FILE_BYTES, CheckoutFiles
from arena.agents.editing.textfile import EditError
from arena.checks.tampering.protect.outline import MAX_PARSED
from arena.core.errors import UsageError
from arena.core.task import MAX_MATERIAL_BYTES, MAX_TASK_CHARACTERS
from arena.workspace import snapshot, store
from tests.support.cast import (
    FIX,
    NO_FINDINGS,
    QUICK,
    UNIT_TESTS,
    Critic,
    Writer,
    project,
    run,
    writing,
)
from tests.support.project import FIXED, TASK

FLAGS = ("--check", QUICK, "--solver-cmd", writing(FIX), "--reviewer-cmd", NO_FINDINGS)


def refused(repo, said, *words, **options):
    done = repo.arena("run", *words, *FLAGS, **options)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1) and said in done.err
    assert not (repo.path / ".arena/runs").exists()


def test_a_task_or_an_attachment_past_its_limit_starts_no_run(repo, tmp_path):
    refused(project(repo), "over the limit of 200,000", "-", stdin="中 a" * MAX_TASK_CHARACTERS)
    (tmp_path / "notes.txt").write_text("a" * (MAX_MATERIAL_BYTES + 1))
    refused(repo, "over 2,000,000 bytes", TASK, "--file", tmp_path / "notes.txt")


def test_a_huge_new_file_is_refused_unread_until_it_is_ignored(repo):
    project(repo).write({"data.bin": b""})
    os.truncate(repo.path / "data.bin", snapshot.MAX_NEW_FILE_BYTES + 1)
    refused(repo, "data.bin has 500,000,001 bytes", TASK)
    assert not list(repo.path.glob(".arena/store.git/objects/??"))
    repo.write({".gitignore": "data.bin\n"})
    assert repo.arena("run", TASK, *FLAGS).status == 0


def test_too_many_new_files_are_refused(repo, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_FILES", 2)
    project(repo).write(dict.fromkeys("abc", ""))
    with pytest.raises(UsageError, match=r"3 new files; the limit is 2.*\.gitignore"):
        run(repo, Writer(FIX))


def test_a_file_too_long_for_the_solver_is_neither_read_nor_replaced(tmp_path):
    (tmp_path / "long.txt").write_text(text := "a" * (MAX_FILE_BYTES + 1))
    files = CheckoutFiles(tmp_path)
    with pytest.raises(EditError, match="over 4,000,000; run a command"):
        files.write({"long.txt": "short"})
    assert not list(files.holding("a")) and (tmp_path / "long.txt").read_text() == text


def test_the_solver_hears_that_its_change_is_too_large_and_keeps_the_rest(repo, monkeypatch):
    monkeypatch.setattr(store, "MAX_CHANGE_BYTES", 1000)
    solver, reviewer = Writer({**FIX, "dump.txt": "x" * 1000}, {"dump.txt": None}), Critic()
    result = run(project(repo), solver, reviewer)
    assert (result.status, result.rounds) == ("approved", 2)
    assert "too large to judge" in solver.briefs[1].text and "dump.txt" in solver.briefs[1].text
    assert solver.saw[1]["stats.py"] == FIXED
    assert "(change.patch)" in Path(result.whiteboard).read_text()
    assert [dossier.changed for dossier in reviewer.dossiers] == [("stats.py",)]


def test_a_change_of_too_many_files_is_rejected_and_can_still_be_taken(repo, monkeypatch):
    monkeypatch.setattr(store, "MAX_CHANGE_FILES", 2)
    result = run(project(repo), Writer({**FIX, "a.txt": "a", "b.txt": "b"}), max_rounds=1)
    assert (result.status, result.patch) == ("rejected", None) and "3 file(s)" in result.message
    assert "change.patch" not in Path(result.whiteboard).read_text()
    assert repo.arena("apply", "last", "--force").status == 0
    assert (repo.read("stats.py"), repo.read("b.txt")) == (FIXED, "b")


def test_a_test_file_too_long_to_parse_changes_only_if_it_is_freed(repo):
    padded = f"{UNIT_TESTS}# {'x' * MAX_PARSED}\n"
    project(repo).commit({"test_stats.py": padded})
    solver = Writer({**FIX, "test_stats.py": padded.replace("[5, 1, 3]", "[3]")})
    result = run(repo, solver, max_rounds=1)
    assert result.reason == "needs_user" and "[3]" in result.questions[0].text
    assert run(repo, solver, unprotect=("test_stats.py",)).status == "approved"
