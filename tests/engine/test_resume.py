"""Killed at any point, a run goes on and repeats no finished step."""

import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

from arena.engine.storage.run_store import RunStore
from tests.engine.test_tiers import by_goal, part
from tests.support.cast import FIX, QUICK, Critic, Writer, company, run, seat, wrong
from tests.support.project import FIXED, TASK
from tests.support.scripted import Scripted, text, text_of


class Killer:
    """Runs `arena`, and signals it when a request arrives that `when` picks."""

    def __init__(self, repo, script, when, number=signal.SIGKILL):
        self.repo, self.script, self.when, self.number = repo, script, when, number
        self.answered = Counter()
        self.lock = threading.Lock()

    def __call__(self, body):
        with self.lock:
            if self.when(body):
                self.process.send_signal(self.number)
                self.process.wait()
            else:
                self.answered[json.dumps(body)] += 1
        return self.script(body)

    def arena(self, *words):
        command = [sys.executable, "-m", "arena", *words, "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(command, cwd=self.repo.path, **pipes)
        self.out, self.err = self.process.communicate()
        return self.process.returncode

    def until_done(self, *words):
        kills, status = 0, self.arena(*words)
        while status == -signal.SIGKILL:
            kills, status = kills + 1, self.arena("resume", "last")
        assert self.out, self.err
        return kills, json.loads(self.out)


def once_each(name):
    seen = set()

    def when(body):
        is_new = name(body) and name(body) not in seen
        seen.add(name(body))
        return is_new

    return when


def test_a_run_killed_at_every_call_pays_for_none_twice(red):
    script = company(solver=lambda said: FIX if "Mend these" in said else wrong(1))
    killer = Killer(red, script, once_each(json.dumps))
    with Scripted(killer) as server:
        kills, result = killer.until_done("run", TASK, "--check", QUICK, *server.flags)
        assert red.arena("resume", "last", "--json").json == result
    assert (kills, result["status"], result["usage"]["calls"]) == (5, "approved", 5)
    assert set(killer.answered.values()) == {1} and red.arena("audit").status == 0
    with RunStore.open(red.path) as run_store:
        kinds = Counter(event.kind for event in run_store.log("last").events)
    assert [kinds[kind] for kind in ("baseline", "examined", "verdict")] == [1, 2, 1]


def test_ctrl_c_is_exit_130_and_resumable(red):
    killer = Killer(red, company(), once_each(lambda body: seat(body) == "reviewer"), signal.SIGINT)
    with Scripted(killer) as server:
        assert killer.arena("run", TASK, "--check", QUICK, *server.flags) == 130
        assert "arena resume" in killer.err and "Traceback" not in killer.err
        assert killer.arena("resume", "last") == 0


def test_a_run_has_one_owner_and_can_be_cancelled_from_outside(red):
    seen = []

    def solver(_):
        seen.append(red.arena("resume", "last"))
        with RunStore.open(red.path) as run_store:
            seen.append(run_store.cancel("last"))
        return text("too late", delay=600)

    with Scripted(company(solver=solver)) as server:
        assert red.arena("run", TASK, "--check", QUICK, *server.flags).status == 130
    assert (seen[0].status, seen[1]) == (2, True) and "still going" in seen[0].err


def test_three_parts_with_a_conflict_go_through_four_phases_killed_in_each(red):
    red.commit({"list.txt": "first\n"})
    solver = by_goal(
        {
            "Write ARCHITECTURE.md": {"ARCHITECTURE.md": "A or B. B, as it is simpler.\n"},
            "GOAL-a": {"list.txt": "first\na\n"},
            "GOAL-b": {"list.txt": "first\nb\n"},
            "GOAL-c": {**FIX, "large.txt": "row\n" * 1000},
            "Resolve the merge": {"list.txt": "first\na\nb\n"},
            "Harden": {"stats.py": f"{FIXED}# hardened\n"},
            "Polish": {"stats.py": f"{FIXED}# hardened\n# polished\n"},
        }
    )

    def reviewer(said):
        finding = {"severity": "P2", "title": "More", "file": "stats.py", "quote": "def median"}
        if "Harden the work" in said and "# hardened" not in said:
            probe = {"probe": "grep -q hardened stats.py", "expected": "errors", "basis": "errors"}
            return {"findings": [finding | probe]}
        return {"findings": [finding] if "Polish the" in said and "# polished" not in said else []}

    def phase(body):
        marks = ("Write ARCHITECTURE.md", "GOAL-c", "Resolve the merge", "Harden the", "Polish the")
        return next((mark for mark in marks if mark in text_of(body)), None)

    plan = {"subtasks": [part("a"), part("b"), part("c", after=["a"])], "phases": True}
    killer = Killer(red, company(solver=solver, reviewer=reviewer, planner=plan), once_each(phase))
    with Scripted(killer) as server:
        words = ("run", TASK, "--check", QUICK, "--tier", "complex", *server.flags)
        kills, result = killer.until_done(*words)
    assert (kills, result["status"], result["proof"]) == (5, "approved", "fixed")
    assert red.arena("apply", "last").status == 0
    assert red.read("list.txt") == "first\na\nb\n" and "# polished" in red.read("stats.py")
    board = Path(result["whiteboard"]).read_text()
    assert "| hardening round 1 | 20 |" in board, "three reviewers' one finding counts once"
    for scope in ("architecture", "prototype", "hardening", "polish"):
        assert any(scope in row and "| converged |" in row for row in board.splitlines())


def test_a_later_phase_cannot_drop_a_test_that_an_earlier_one_added(red):
    test = "import unittest\nclass N(unittest.TestCase):\n    def test_n(self):\n        pass\n"
    solver = Writer({"ARCHITECTURE.md": "B"}, {**FIX, "test_new.py": test}, {"test_new.py": None})
    critic = Critic([], [], [], [{"file": "stats.py", "quote": "def median"}], [])
    result = run(red, solver, critic, phases=True, clean_rounds=1, max_rounds=2)
    assert result.status == "rejected" and "test_new.py" in Path(result.patch).read_text()
    assert "test_new.N.test_n" in Path(result.whiteboard).read_text().replace("\\", "")
