"""Ways in which a refusal could get lost, or a judge be replaced."""

from pathlib import Path

import pytest

import arena
from arena.engine.round.reviewer_tree import reviewer_tree
from tests.engine.test_tiers import by_goal, part
from tests.support.bench import open_workspace
from tests.support.cast import (
    FIX,
    NO_FINDINGS,
    QUICK,
    UNIT_TESTS,
    Critic,
    Writer,
    company,
    run,
    via,
    writing,
    wrong,
)
from tests.support.project import BUGGY, FIXED, TASK
from tests.support.scripted import Scripted, error

ASKED = f"{TASK} median([]) must be 0."
HERE = {"file": "stats.py", "quote": "ordered = sorted(values)"}
SHOWN = {
    **HERE,
    "severity": "P0",
    "title": "Empty lists",
    "probe": "python -c 'from stats import median; assert median([]) == 0'",
    "expected": "0 for an empty list",
    "basis": "median([]) must be 0",
}


def test_a_resume_with_fewer_reviewers_keeps_the_reviews_that_were_given(red):
    def reviewer(said):
        return {"findings": [SHOWN]} if "needs protecting" in said else {"findings": []}

    script = company(solver=lambda said: error(402) if "Empty" in said else FIX, reviewer=reviewer)
    roles = ["reality-checker", "security-reviewer"]
    with Scripted(script) as server:
        arena.run(ASKED, path=red.path, checks=[QUICK], reviewers=roles, **via(server))
        done = red.arena("resume", "last", "--reviewer-cmd", NO_FINDINGS, "--json")
    assert (done.status, done.json["reason"]) == (3, "provider")


def test_a_fault_shown_in_a_subtask_stands_against_the_whole(red):
    def reviewer(said):
        return {"findings": [SHOWN] if "GOAL-a" in said else []}

    plan = {"subtasks": [part("a", goal=f"GOAL-a: {ASKED}")]}
    script = company(solver=by_goal({}, FIX), reviewer=reviewer, planner=plan)
    with Scripted(script) as server:
        settings = {"checks": [QUICK], "tier": "complex", "max_rounds": 1, **via(server)}
        result = arena.run(ASKED, path=red.path, **settings)
    assert (result.reason, result.findings[0].title) == ("findings", "Empty lists")


def test_a_confirmed_trifle_does_not_hide_a_graver_opinion(green):
    solver = Writer({"stats.py": f"{FIXED}# 1\n"}, {"stats.py": f"{FIXED}# 2\n"})
    trifle = {**SHOWN, "severity": "P3", "probe": "! grep -q '^# ' stats.py"}
    first = [trifle, {"quote": "median([]) must be 0"}]
    result = run(green, solver, Critic(first, [HERE]), ASKED, max_rounds=2)
    assert (result.reason, result.score) == ("findings", 110)


def test_attached_material_is_part_of_the_task(green, tmp_path):
    (tmp_path / "spec.txt").write_text("There must be a mode() function.")
    solver, critic = (
        Writer({"stats.py": f"{FIXED}# mode\n"}),
        Critic([{"quote": "a mode() function"}]),
    )
    files = [tmp_path / "spec.txt"]
    assert run(green, solver, critic, "Do the spec.", files=files, max_rounds=1).score == 100


def test_failing_only_a_holdout_is_better_than_failing_the_check(red):
    result = run(red, Writer(FIX, wrong(1)), holdouts=["false"], max_rounds=2)
    assert "try 1" not in Path(result.patch).read_text() and result.tests.fixed


def test_a_text_file_that_code_reads_is_checked(green):
    test = "    def test_word(self):\n        assert open('word.txt').read() == 'hi'\n"
    green.commit({"test_stats.py": UNIT_TESTS + test, "word.txt": "hi"})
    green.write({"word.txt": "ho"})
    assert arena.verify(path=green.path).reason == "checks_failed"


def test_an_empty_reviewer_command_is_not_the_same_as_none(red):
    with pytest.raises(arena.ArenaError, match="not empty"):
        arena.verify(path=red.path, reviewer_cmd="")


def test_a_key_in_a_check_runs_as_given_and_is_not_journalled(red, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "sk-made-up-value")
    solver = Writer({"stats.py": f"{FIXED}# sk-made-up-value\n"}, FIX)
    result = run(red, solver, checks=[QUICK, "! grep -qF sk-made-up-value stats.py"])
    assert (result.status, result.rounds) == ("approved", 2)
    assert b"sk-made-up-value" not in (red.path / ".arena/journal.db").read_bytes()


def test_work_survives_a_solver_whose_last_command_is_missing(red):
    seats = {"solver_cmd": f"{writing(FIX)}; no-such-formatter", "reviewer_cmd": NO_FINDINGS}
    assert arena.run(TASK, path=red.path, checks=[QUICK], **seats).status == "approved"


def test_a_named_file_in_an_agents_folder_counts_as_work_when_the_solver_fails(red):
    name = ".gemini/styles.toml"
    solver = f"mkdir .gemini; echo 'a = 1' > {name}; no-such-formatter"
    seats = {"solver_cmd": solver, "reviewer_cmd": NO_FINDINGS}
    result = arena.run(f"Add {name}", path=red.path, checks=[f"test -f {name}"], **seats)
    assert result.status == "approved"


@pytest.mark.parametrize(
    ("command", "restored"),
    [
        ("X=1 timeout 60 ./judge.sh", {"judge.sh"}),
        ("python review.py", {"review.py", "rules.py"}),
        ("python -m tools.review", {"tools/review.py", "tools/words.txt"}),
        ("grep -q mean stats.py", set()),
    ],
)
def test_a_reviewers_scripts_and_helpers_are_the_users(red, command, restored):
    files = {"judge.sh": "#!/bin/sh\n", "review.py": "import rules, stats\n", "rules.py": ""}
    files |= {"tools/review.py": "", "tools/words.txt": "", "stats.py": BUGGY}
    red.commit(files)
    workspace, base = open_workspace(red.path)
    store = workspace.store
    tree = store.compose(base, dict.fromkeys([*files, "json.py", "CLAUDE.md"], b"changed"))
    undone = {
        change.path for change in store.changes(tree, reviewer_tree(store, base, tree, command))
    }
    assert undone == {*restored, "json.py", "CLAUDE.md"}


def test_redo_runs_where_the_run_did_and_with_the_users_own_script(repo):
    repo.commit({"lib/stats.py": BUGGY, "lib/test_stats.py": UNIT_TESTS})
    solver = f"{writing(FIX)}; if [ -f need.sh ]; then echo 'exit 0' > need.sh; fi"
    seats = ("--solver-cmd", solver, "--reviewer-cmd", NO_FINDINGS, "--max-rounds", "1")
    assert repo.arena("run", TASK, "--check", QUICK, *seats, folder="lib").status == 0
    repo.write({"lib/need.sh": "grep -q docstring stats.py"})
    done = repo.arena("reject", "last", "No docstring", "--check", "sh need.sh", "--redo", "--json")
    assert (done.json["reason"], len(done.json["tests"]["fixed"])) == ("tampering", 1)


def test_redoing_a_verify_cannot_approve_the_same_files(red):
    red.write(FIX)
    assert red.arena("verify", "--check", QUICK).status == 0
    assert red.arena("reject", "last", "Wrong approach", "--redo").status == 1
