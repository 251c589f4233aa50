"""From an approved run to the user's files, a commit or a branch, and back."""

import json

import pytest

from tests.landing.desk import LINES
from tests.support.cast import FIX, NO_FINDINGS, QUICK, UNIT_TESTS, project, writing
from tests.support.project import FIXED, TASK

TOP, BOTTOM = f"top\n{LINES}", f"{LINES}bottom\n"
BOTH = f"top\n{LINES}bottom\n"
USES = "import unittest, stats\nclass U(unittest.TestCase):\n    def test_u(self):\n        {}\n"


def test_a_commit_holds_the_patch_and_none_of_the_users_edits(desk, repo):
    first = repo.commit({"a.txt": LINES, "b.txt": "b\n", "gone.txt": ""})
    repo.write({"a.txt": BOTTOM, "b.txt": "staged\n"}).git("add", "-A")
    repo.write({"b.txt": "unstaged\n", "mine.txt": ""})
    before, run = (
        desk.status(),
        desk.run(f"{writing({'a.txt': BOTH})}; rm gone.txt", task="添加标题"),
    )
    assert desk("apply", run, "--commit", "--json").json["commit"] == repo.git("rev-parse", "HEAD")
    assert repo.git("log", "-1", "--format=%B") == f"添加标题\n\nArena-Run: {run}"
    assert repo.git("show", "HEAD:a.txt") == TOP.strip() and repo.git("show", "HEAD:b.txt") == "b"
    assert (repo.git("show", ":a.txt"), repo.read("a.txt")) == (BOTH.strip(), BOTH)
    assert desk.status() == before and not (repo.path / "gone.txt").exists()
    assert desk("apply", run, "--undo").status == 0
    assert (repo.git("rev-parse", "HEAD"), desk.status()) == (first, before)
    assert (repo.read("a.txt"), repo.git("show", ":a.txt")) == (BOTTOM, BOTTOM.strip())
    assert desk("apply", run, "--undo").status == 2
    assert not desk("list", "--json").json[0]["applied"] and desk("audit").status == 0


def test_a_branch_leaves_the_files_alone_and_goes_through_gits_filters(desk, repo):
    first = repo.commit({".gitattributes": "*.txt text eol=crlf\n", "a.txt": "one\r\n"})
    run = desk.run({"a.txt": "one\r\ntwo\r\n"})
    for name in ("main", "main/x", "a..b", "", "-x"):
        assert desk("apply", run, f"--branch={name}").status == 2
    assert [desk("apply", run, "--branch", "fix/a").status for _ in range(2)] == [0, 0]
    assert (desk.status(), repo.git("rev-parse", "HEAD", "fix/a^").split()) == ([""], [first] * 2)
    assert repo.git("cat-file", "-s", "fix/a:a.txt") == "8"
    assert desk("apply", run, "--undo").status == 0 and repo.git("branch") == "* main"
    repo.git("fsck", "--strict")


def test_a_locked_index_costs_the_commit_and_the_files_alike(desk, repo, monkeypatch):
    first = repo.commit({"a.txt": LINES})
    run = desk.run({"a.txt": TOP})
    monkeypatch.setattr("arena.workspace.refs._LOCK_SECONDS", 0)
    for lock in (repo.path / ".git/index.lock", repo.path / ".git/refs/heads/main.lock"):
        lock.touch()
        assert desk("apply", run, "--commit").status == 3
        lock.unlink()
        assert (desk.status(), repo.git("rev-parse", "HEAD")) == ([""], first)


def test_undo_keeps_later_edits_and_later_commits(desk, repo):
    repo.commit({"a.txt": LINES})
    run = desk.run({"a.txt": TOP, "new.txt": "new\n"})
    desk("apply", run, "--commit")
    later = repo.commit({"a.txt": BOTH})
    repo.write({"new.txt": "mine now\n"})
    assert desk("apply", run, "--undo").status == 1 and repo.read("a.txt") == BOTH
    repo.write({"new.txt": "new\n"})
    assert desk("apply", run, "--undo").status == 0
    assert (repo.read("a.txt"), repo.git("rev-parse", "HEAD")) == (BOTTOM, later)


def test_a_merge_may_fail_only_what_the_users_files_already_fail(desk, repo):
    project(repo)
    run = desk.run({"stats.py": FIXED.replace("ordered", "xs")}, check=QUICK)
    relies = USES.format("self.assertIn('ordered', stats.median.__code__.co_varnames)")
    repo.write({"test_mine.py": relies})
    done = desk("apply", run)
    assert done.status == 1 and "test_mine.U.test_u" in done.err
    assert desk.status() == ["?? test_mine.py"]
    repo.write({"test_mine.py": USES.format("self.fail()")})
    assert desk("apply", run, "--json").json["checked"] and "xs" in repo.read("stats.py")


def test_a_run_must_not_break_the_check_of_one_that_got_in_first(desk, repo):
    repo.commit({"name.txt": "size\n", "use.txt": ""})
    rename = desk.run({"name.txt": "length\n"})
    use = desk.run({"use.txt": "size\n"}, check='test "$(cat n*.txt)" = "$(cat u*.txt)"')
    assert [desk("apply", run).status for run in (use, rename)] == [0, 1]
    assert desk("apply", use, "--undo").status == 0
    assert [desk("apply", run).status for run in (rename, use)] == [0, 1]


@pytest.mark.parametrize("applied", ["never", "before", "between"])
def test_a_follow_up_ends_as_one_branch_with_both_changes(desk, repo, applied):
    repo.commit({"a.txt": LINES})
    first = desk.run({"a.txt": TOP, "b.txt": "b\n"}, task="Add a heading")
    if applied == "before":
        desk("apply", first)
    solver = "grep -q 'Add a heading' && sed -i s/top/TOP/ a.txt"
    # The check and the reviewer are the earlier run's.
    done = desk("run", "In capitals", "--continue", first, "--solver-cmd", solver, "--json")
    assert done.status == 0, done
    if applied == "between":
        desk("apply", first)
    assert desk("apply", "last", "--branch", "both").status == 0
    assert repo.git("show", "both:a.txt", "both:b.txt") == f"TOP\n{LINES}b"
    assert repo.git("log", "-1", "--format=%s", "both") == "Add a heading"
    assert desk("apply", "last").status == 0 and repo.read("a.txt") == f"TOP\n{LINES}"


def test_a_follow_up_that_adds_nothing_is_not_approved(desk, repo):
    repo.commit({"a.txt": LINES})
    first = desk.run({"a.txt": TOP})
    idle = ("--solver-cmd", "true", "--max-rounds", 1)
    assert desk("run", "Add more", "--continue", first, *idle).status == 1
    repo.write({"a.txt": f"other\n{LINES}"})
    done = desk("run", "Add more", "--continue", first)
    assert done.status == 2 and "conflicts with your a.txt" in done.err


def test_the_description_holds_the_proof_and_keeps_text_as_text(desk, repo):
    project(repo)
    wish = {
        "text": "Even | lists",
        "quote": "even length",
        "command": "python -m unittest -q test_x",
    }
    tester = f"{writing({'test_x.py': UNIT_TESTS})}; echo '{json.dumps({'requirements': [wish]})}'"
    solver = f"{writing(FIX)}; echo '<img src=x> I assume numbers.'"
    desk.run(solver, "--tester-cmd", tester, task=TASK, check=QUICK)
    text = desk("show", "last", "--markdown").out
    assert text.startswith("# median() is wrong") and "| Even \\| lists | proven |" in text
    assert "&lt;img src=x> I assume numbers." in text and f"`{QUICK}` passes" in text


def test_every_view_shows_the_users_rejection_and_a_batch_retries_it(desk, repo):
    repo.commit({"a.txt": LINES, "tasks.txt": "Add a heading\n"})
    solver = "grep -q 'Too plain' && echo fancy > b.txt || echo plain > b.txt"
    batch = ("batch", "tasks.txt", "--solver-cmd", solver, "--reviewer-cmd", NO_FINDINGS, "--json")
    run = desk(*batch).json["tasks"][0]["run"]
    desk("reject", run, "Too plain")
    shown, again = desk("show", run, "--json"), desk(*batch)
    assert (shown.json["accepted"], shown.json["rejection"]) == (False, "Too plain")
    assert [(t["status"], t["reason"]) for t in again.json["tasks"]] == [("rejected", "user")]
    assert (again.status, desk("apply", run).status) == (1, 1)
    assert "rejected by you" in desk("list").out and "approved" not in desk("list").out
    for text in (desk("show", run).out, desk("show", run, "--markdown").out):
        assert "Too plain" in text and "approved" not in text.lower()
    assert desk(*batch, "--retry-rejected").status == 0
    assert desk("apply", "last").status == 0 and repo.read("b.txt") == "fancy\n"


def test_a_run_outlives_git_gc_and_arena_clean(desk, repo):
    repo.commit({"a.txt": LINES, **{f"many/{number}": str(number) for number in range(250)}})
    repo.write({"a.txt": BOTTOM}).git("add", "-A")
    run = desk.run({"a.txt": BOTH}, check="seq 1000")
    repo.commit({"a.txt": f"{BOTTOM}more\n", "many/1": "other"})
    repo.git("update-ref", "-d", "HEAD")
    repo.commit()
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    assert desk("clean", "--json").json["runs"] == []
    cleaned = desk("clean", "--keep", 0, "--json").json
    assert cleaned["runs"] == [run] and cleaned["freed_bytes"] > 0
    assert not list(repo.path.glob(".arena/runs/*/logs"))
    assert "+top" in desk("show", run).out and desk("audit").status == 0
    assert desk("apply", run).status == 0 and repo.read("a.txt") == f"{BOTH}more\n"


def test_a_long_task_gives_its_opening_clause_as_the_subject(repo, desk):
    repo.commit({"a.txt": LINES})
    task = "Add a heading to a.txt: one line at the top, in lower case, and nothing else at all."
    assert desk("apply", desk.run({"a.txt": TOP}, task=task), "--branch", "b").status == 0
    assert repo.git("log", "-1", "--format=%s|%b", "b").startswith(f"{task[:22]}|{task}")
