"""Many approved runs become one checked result."""

import json
import shlex
import sys

from tests.drills.forks import KILLED, Forks
from tests.support.cast import NO_FINDINGS, saying

# Every file under uses/ must name a file under names/.
CHECK = 'for used in $(cat uses/*); do test -f "names/$used" || exit 1; done'
SOLVER = """
brief=$(cat); task=$(echo "$brief" | grep -o 'JOB [a-z]* [a-z0-9]*' | head -1); set -- $task
again=$(echo "$brief" | grep -c 'was done once')
if [ $again != 0 ] && [ $3 = y ] && mkdir {marks}/paused; then sleep 300; fi
echo "$task $again" >> {marks}/calls
case $2 in
  log) echo $3 >> CHANGES;;
  clobber) echo $3 > CHANGES;;
  rename) mv names/$3 names/$3-new;;
  use) if [ -f names/$3 ]; then echo $3; else echo $3-new; fi > uses/$3;;
  insist) echo $3 > uses/$3;;
  *) echo $3 > $3.txt;;
esac
"""
FILES = {"CHANGES": "", "uses/a": "a\n", **{f"names/{name}": name for name in "axy"}}


def batch_of(repo, marks, jobs):
    repo.commit({**FILES, "tasks.txt": "".join(f"JOB {job}\n" for job in jobs)})
    solver = SOLVER.format(marks=shlex.quote(str(marks)))
    seats = ("--solver-cmd", solver, "--reviewer-cmd", NO_FINDINGS, "--max-rounds", 1)
    return ("batch", "tasks.txt", "--check", CHECK, *seats)


def test_twenty_tasks_land_as_one_branch_with_a_kill_in_the_middle(repo, tmp_path):
    clashing = ["log one", "log two", "log three", "rename x", "insist x", "rename y", "use y"]
    jobs = [*clashing, *(f"plain n{number}" for number in range(13))]
    with Forks() as forks:
        ran = forks.arena(*batch_of(repo, tmp_path, jobs), "--json", cwd=repo.path).json
        runs = [task["run"] for task in ran["tasks"]]
        assert ran["counts"] == {"approved": 20}
        assert ran["overlaps"] == [{"file": "CHANGES", "runs": runs[:3]}]
        land = ("land", "--batch", "tasks.txt", "--branch", "night", "--json")
        cut = forks.arena(*land, cwd=repo.path, kill_after=0, counted_from=tmp_path / "paused")
        assert cut.status == KILLED and repo.git("branch") == "* main"
        done = forks.arena(*land, cwd=repo.path)
        assert forks.arena("audit", cwd=repo.path).status == 0
    assert done.status == 1 and [one["run"] for one in done.json["left_out"]] == [runs[4]]
    assert CHECK in done.json["left_out"][0]["why"] and len(done.json["landed"]) == 19
    calls = (tmp_path / "calls").read_text().splitlines()
    assert len(calls) == len(set(calls)) == 24
    assert repo.git("status", "--porcelain") == ""
    assert repo.git("rev-list", "--count", "main..night") == "19"
    repo.git("checkout", "-q", "night")
    assert (repo.read("CHANGES"), repo.read("uses/y")) == ("one\ntwo\nthree\n", "y-new\n")
    assert repo.arena("verify", "--base", "main", "--check", CHECK).status == 0


def test_landing_in_the_files_twice_changes_and_pays_nothing_more(desk, repo, tmp_path):
    assert "CHANGES" in desk(*batch_of(repo, tmp_path, ["log one", "log two", "clobber z"])).out
    repo.write({"mine.txt": "mine"})
    for _ in range(2):
        done = desk("land", "--batch", "tasks.txt")
        assert done.status == 1 and "JOB clobber z" in done.out and "drops the other" in done.out
        assert (repo.read("CHANGES"), repo.read("mine.txt")) == ("one\ntwo\n", "mine")
        assert len((tmp_path / "calls").read_text().splitlines()) == 5
    assert desk("land").status == desk("land", "last", "--branch", "main").status == 2


def test_a_row_that_needs_the_user_waits_for_the_answer(desk, repo):
    repo.commit({"tasks.txt": "Write a note\n"})
    doubt = saying({"severity": "P1", "title": "Too short?", "quote": "a note"})
    batch = ("batch", "tasks.txt", "--solver-cmd", "echo a note > n.txt", "--reviewer-cmd", doubt)
    asked = desk(*batch)
    assert asked.status == 1 and "1 needs you" in asked.out and "Too short?" in asked.out
    (row,) = desk(*batch, "--retry-rejected", "--json").json["tasks"]
    assert f"arena answer {row['run']} yes" in asked.out and row["questions"]
    assert "needs your answer" in desk("land", "--batch", "tasks.txt").out
    desk("answer", row["run"], "yes")
    assert desk(*batch).status == desk("land", "--batch", "tasks.txt").status == 0


def test_a_check_that_cannot_start_costs_one_row(desk, repo, tmp_path):
    own = {"task": "Four", "check": "no-such-runner"}
    repo.commit({"tasks.jsonl": "\n".join(map(json.dumps, ["One", "Two", "Three", own, own]))})
    seats = (
        "--solver-cmd",
        f"echo >> {tmp_path}/calls; date > n.txt",
        "--reviewer-cmd",
        NO_FINDINGS,
    )
    check = ("--check", f"{sys.executable} nowhere/run.py", "--max-rounds", 1)
    done = desk("batch", "tasks.jsonl", *seats, *check, "--json")
    assert done.status == 3 and "nowhere/run.py" in done.json["halted"]
    assert done.json["counts"]["waiting"] == 3
    assert sum(len(file.read_text()) for file in tmp_path.glob("calls")) <= 1
