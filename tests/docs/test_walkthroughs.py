"""The manual's sessions, run by a shell as they are printed, with commands in both seats."""

import json
import subprocess

import pytest

from tests.docs.manual import block
from tests.drills import contest_story
from tests.support.cast import NO_FINDINGS, writing
from tests.support.project import FIXED, Repo


@pytest.fixture
def seat(home, monkeypatch):
    # Loading the plugins of Arena's own tests would take most of each check's time.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def seat(solver):
        own = {"solver_cmd": solver, "reviewer_cmd": NO_FINDINGS, "allow_env": "PYTEST_DISABLE_*"}
        (home / "arena.toml").write_text(
            "".join(f"{k} = {json.dumps(v)}\n" for k, v in own.items())
        )

    return seat


def follow(script, repo):
    done = subprocess.run(["bash", "-ec", script], cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_run_is_applied_and_its_receipt_and_page_are_sent(median, seat):
    median.commit({"conftest.py": ""})
    seat(writing({"stats.py": FIXED}))
    assert "APPROVED (fixed)" in follow(block("running.md", "arena apply last"), median)
    assert median.read("stats.py") == FIXED
    median.commit()
    [file] = median.path.glob(".arena/runs/*/receipt.json")
    median.write({"receipt.json": file.read_bytes()})
    signer = json.loads(file.read_bytes())["signer"]
    said = follow(block("journal.md", "receipt check").replace("HEX", signer), median)
    assert said.startswith(signer) and said.count("Valid") == 2
    follow(block("board.md", "--html"), median)
    assert "test_even" in median.read("run.html")


def test_the_gate_judges_a_working_tree(median, seat):
    seat("true")
    median.write({"stats.py": FIXED})
    assert "APPROVED (fixed)" in follow(block("gate.md", "arena verify"), median)


def test_a_rejection_teaches_and_the_work_is_redone(repo, seat):
    repo.commit({"src/greeting.py": ""})
    taught = "grep -q 'must not print' && echo 'HELLO = 1' || echo 'print(1)'"
    seat(f"{{ {taught}; }} > src/greeting.py")
    assert repo.arena("run", "Greet the user.", "--check", "test -s src/greeting.py").status == 0
    assert "+HELLO = 1" in follow(block("learning.md", "arena reject"), repo)
    assert [run["accepted"] for run in repo.arena("list", "--json").json] == [True, False]


def test_a_batch_is_listed_run_and_not_run_again(repo, seat):
    failing = "def test_paging():\n    import paging\n"
    repo.commit({"tests/test_paging.py": failing, "README.md": "# Pages\n", "conftest.py": ""})
    repo.write({"tasks.csv": block("batch.md", "id,task")})
    seat("touch paging.py; echo 'Give --limit for fewer.' >> README.md")
    # The last line needs GitHub.
    follow(block("batch.md", "--dry-run").partition("\ngh ")[0], repo)
    assert repo.read("results.csv").count("approved") == 2
    assert len(repo.arena("list", "--json").json) == 2


def test_a_practice_contest_is_played(tmp_path):
    facts = contest_story.tell(tmp_path / "project", ["net"])
    Repo(tmp_path / "project", git=False).git("tag", "v1.2", "base")
    desk = Repo(tmp_path / "contest", git=False)
    rows = [
        (m, f["location"], f["introduced"], f["cwe"]) for (m, _), f in facts.items() if f["cwe"]
    ]
    header = block("contest.md", "challenge,").splitlines()[0]
    desk.write({"key.csv": "\n".join([header, *map(",".join, rows)])})
    assert "Tracks closed: 2 of 2" in follow(block("contest.md", "contest init"), desk)
