"""One clear line, the right exit status, and nothing spent."""

import shlex
import subprocess
import sys

import pytest

from tests.support.cast import FIX, NO_FINDINGS, QUICK, company, writing
from tests.support.project import TASK
from tests.support.scripted import Scripted


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run", TASK, "--max-round=3"], "--max-rounds"),
        (["run", TASK, "--max-rounds", "0"], "--max-rounds cannot be 0"),
        (["run", "  "], "empty"),
        (["run", TASK, "--model", "opnai:x"], "Did you mean openai:x"),
        (["run", TASK, "--solver", "codr", "--check", QUICK], "Did you mean `coder`"),
        (["run", TASK, "--check", "@pgae"], "@page"),
        (["run", TASK, "--file", "absent.txt"], "absent.txt cannot be read"),
        (["verify", "--base", "nowhere"], "no revision"),
        (["show", "last"], "no run"),
    ],
)
def test_bad_usage_is_exit_2_and_leaves_no_run(red, words, said):
    done = red.arena(*words)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1) and said in done.err
    assert not (red.path / ".arena/runs").exists()


def test_malformed_settings_are_named(red):
    red.write({"arena.toml": "checks = [pytest]"})
    done = red.arena("run", TASK)
    assert done.status == 2 and "arena.toml" in done.err and "line 1" in done.err
    doctor = red.arena("doctor", "--json")
    assert doctor.status == 3 and [c["state"] for c in doctor.json["checks"]].count("failed") == 1


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--check", "no-such-runner -q"], "environment"),
        (["--check", QUICK, "--reviewer-cmd", "no-such-runner"], "reviewer"),
        (["--check", QUICK, "--solver-cmd", "no-such-runner"], "environment"),
    ],
)
def test_a_missing_program_is_found_before_any_money_is_spent(red, flags, reason):
    with Scripted(company()) as server:
        done = red.arena("run", TASK, *flags, *server.flags, "--json")
    assert (done.status, done.json["reason"], server.requests) == (3, reason, [])
    assert "no-such-runner" in done.err.splitlines()[-1]


def test_a_committed_journal_is_refused(red):
    red.write({".arena/journal.db": "forged"}).git("add", "-f", ".arena")
    done = red.arena("list")
    assert done.status == 2 and "git rm" in done.err


def test_code_with_no_check_at_all_is_not_verified(repo):
    repo.commit({"a.py": "x = 1\n"})
    repo.write({"a.py": "x = 2\n"})
    done = repo.arena("verify")
    assert done.status == 2 and "--check" in done.err


@pytest.mark.parametrize("size", ["16k", "300k"])
def test_a_full_disk_is_one_line(red, size):
    solver = f"{writing(FIX)}; head -c 900000 /dev/urandom > big.bin"
    words = ["run", TASK, "--check", QUICK, "--solver-cmd", solver, "--reviewer-cmd", NO_FINDINGS]
    command = shlex.join([sys.executable, "-m", "arena", *words, "--no-sandbox"])
    script = f"mkdir .arena && mount -t tmpfs -o size={size} none .arena && ARENA_DEBUG= {command}"
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script], cwd=red.path, capture_output=True, text=True
    )
    assert done.returncode == 3 and "Traceback" not in done.stderr
    assert "disk is full" in done.stderr.splitlines()[-1]


def test_a_missing_module_is_not_taken_for_a_missing_network(red):
    red.write(FIX)
    done = red.arena("verify", "--check", "python -c 'import not_written_yet'", "--json")
    assert done.status == 1 and "allow_network" not in done.out + done.err
