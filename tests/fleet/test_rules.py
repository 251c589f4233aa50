"""What a worker decides by itself: whose settings count, and when a run is its own."""

import fcntl
import os

import pytest

from arena.core import events as ev
from arena.core.errors import SetupError
from arena.core.task import Task
from arena.fleet import environments
from arena.fleet.activity import Assignment
from arena.fleet.policy import on_worker
from arena.fleet.runs import _claim
from arena.fleet.workflow import Order
from arena.journal.journal import Journal
from arena.journal.keys import Keys
from arena.settings import Price, Settings
from arena.workspace.store import Entry

OWN = Settings(model="openai:own", base_url="http://127.0.0.1:1", reviewer_cmd="own-reviewer")


def settled(allow_commands=False, **asked):
    return on_worker(Settings(**asked).for_journal(), OWN, allow_commands)


def test_a_run_cannot_move_a_workers_endpoint_prices_or_sandbox():
    wider = {"sandbox": False, "allow_network": True, "allow_env": ("*",), "allow_read": ("/",)}
    wider |= {"allow_write": ("/",), "allow_fetch": True, "browser": "/bin/sh"}
    wider |= {"base_url": "http://127.0.0.1:2", "prices": {"openai:x": Price(0, 0)}}
    settings = settled(checks=("make",), max_cost=1, **wider)
    assert {name: getattr(settings, name) for name in wider} == {n: getattr(OWN, n) for n in wider}
    assert (settings.checks, settings.max_cost) == (("make",), 1)


def test_a_worker_fills_only_the_seats_that_a_run_leaves_open():
    def seats(settings):
        return settings.model, settings.reviewer_model, settings.reviewer_cmd

    assert seats(settled()) == ("openai:own", None, "own-reviewer")
    assert seats(settled(model="openai:x")) == ("openai:x", None, None)
    assert seats(settled(reviewer_model="openai:y")) == ("openai:own", "openai:y", None)


@pytest.mark.parametrize("seat", ["solver_cmd", "agent", "reviewer_cmd", "reviewer_agent"])
def test_a_runs_own_command_needs_the_workers_leave(seat):
    with pytest.raises(SetupError, match="--allow-commands"):
        settled(**{seat: "theirs"})
    assert getattr(settled(True, **{seat: "theirs"}), seat) == "theirs"
    assert settled(reviewer_cmd="own-reviewer").reviewer_cmd == "own-reviewer"


def test_only_the_latest_attempt_at_the_latest_dispatch_may_claim(home):
    log = Journal.open(home / "journal.db", Keys(home)).log("run")
    log.append(ev.Started(command="run", task=Task("A task"), base="a"))
    first = log.append(ev.Dispatched(queue="arena")).seq

    def claims(seq, attempt):
        duty = Assignment(Order("journal", "run", seq), attempt)
        return bool(log.append_after(lambda events: _claim("ash", duty, events)))

    assert [claims(first, attempt) for attempt in (2, 1, 3)] == [True, False, True]
    second = log.append(ev.Dispatched(queue="arena")).seq
    assert [claims(first, 4), claims(second, 1)] == [False, True]
    log.append(ev.Resumed())
    assert not claims(second, 2)


def test_a_worker_lays_the_project_out_again_only_for_a_file_that_an_agent_runs():
    paths = ("uv.lock", "bin/solve.sh", "app.py")

    def key(edited=""):
        files = {path: Entry("100644", "b" if path == edited else "a") for path in paths}
        return environments.cache_key(files, Settings(solver_cmd="sh ./bin/solve.sh"))

    assert [key(path) != key() for path in paths] == [False, True, False]


def test_old_environments_go_unless_a_run_is_in_one(tmp_path):
    for age in range(7):
        (tmp_path / str(age)).mkdir()
        (ready := tmp_path / f"{age}.ready").touch()
        os.utime(ready, (100 - age, 100 - age))
    with (tmp_path / "6.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        environments._prune(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == [*"01236"]
