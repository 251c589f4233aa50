"""`arena batch`, driven in this process, since each new one would import a provider's SDK."""

import csv
import json
import os
import signal
import threading
from collections import Counter

import pytest
from click.testing import CliRunner

from arena.cli.tasks.batch import batch_command
from arena.core.errors import Cancelled, UsageError
from arena.core.events import Retried
from arena.core.record import records
from arena.engine.storage.run_store import RunStore
from arena.landing.apply import apply
from tests.fleet import notes
from tests.support.scripted import Scripted, error, text


@pytest.fixture
def batch(repo, monkeypatch):
    repo.commit({"README.md": "Notes.\n"})
    monkeypatch.chdir(repo.path)

    def invoke(rows, *flags, as_json=True):
        repo.write({"tasks.jsonl": rows if isinstance(rows, str) else notes.batch_file(rows)})
        words = ["tasks.jsonl", *map(str, flags), *["--json"] * as_json]
        done = CliRunner().invoke(batch_command, words, standalone_mode=False)
        if done.exception:
            raise done.exception
        return done.return_value, json.loads(done.stdout) if as_json else done.stdout

    return invoke


def statuses(report):
    return [line["status"] for line in report["tasks"]]


def steps(server):
    return Counter(notes.step_of(request.body) for request in server.requests)


def test_each_row_gets_its_own_verdict_and_the_files_stay(batch, repo, tmp_path):
    never = {"id": "007", "task": notes.task(2), "check": "false", "max_rounds": 1}
    rows = notes.batch_file([1]) + json.dumps(never)
    with Scripted(notes.answer) as server:
        flags = (*server.flags, "--tier", "medium", "--csv", tmp_path / "out.csv")
        status, table = batch(rows, *flags, "--check", "test -f README.md", as_json=False)
    assert status == 1
    assert "1 approved, 1 rejected. 5 call(s)" in table
    assert repo.git("status", "--porcelain") == "?? tasks.jsonl"
    first, second = csv.DictReader((tmp_path / "out.csv").open(encoding="utf-8-sig"))
    assert (first["proof"], second["id"], second["reason"]) == ("fixed", "'007", "checks_failed")
    with RunStore.open() as run_store:
        run = first["run"].lstrip("'")
        assert run_store.log(run).events[0].data["settings"]["checks"] == [
            "test -f README.md",
            notes.check(1),
        ]
        apply(run_store, run)
    assert repo.read("notes/1.txt") == "Hello, 1.\n"


def test_a_rows_reviewer_joins_those_of_the_settings(batch, repo):
    repo.commit({"arena.toml": 'reviewers = ["security-reviewer"]\n'})
    row = {"task": notes.task(1), "reviewer": "style-reviewer", "max_rounds": 1}
    commands = ("--solver-cmd", "true", "--reviewer-cmd", "true", "--tier", "medium")
    _, report = batch(json.dumps(row), *commands)
    with RunStore.open() as run_store:
        settings = run_store.log(report["tasks"][0]["run"]).events[0].data["settings"]
    assert settings["reviewers"] == ["security-reviewer", "style-reviewer"]


def test_a_rerun_does_only_what_is_unfinished(batch):
    def answer(body):
        return error(400) if notes.step_of(body) == (2, "review") else notes.answer(body)

    with Scripted(answer) as server:
        status, first = batch([1, 2], *server.flags)
    assert (status, statuses(first)) == (3, ["approved", "error"])
    with Scripted(notes.answer) as server:
        status, second = batch([3, 2, 1], *server.flags)
        assert (status, statuses(second)) == (0, ["approved"] * 3)
        assert sorted(steps(server)) == [(2, "review"), (3, "finish"), (3, "review"), (3, "write")]
        assert [t["run"] for t in second["tasks"][:0:-1]] == [t["run"] for t in first["tasks"]]
        with pytest.raises(UsageError, match="started with other flags for `checks`"):
            batch([1], *server.flags, "--check", "true")
        fresh = batch([1], *server.flags, "--fresh")[1]
    assert fresh["tasks"][0]["run"] != first["tasks"][0]["run"]


@pytest.mark.parametrize(("flag", "low"), [("--max-tokens", 8000), ("--max-cost", 7)])
def test_one_budget_holds_across_tasks_and_tries(batch, home, flag, low):
    (home / "arena.toml").write_text('[prices."openai:scripted"]\ninput = 1000\noutput = 1000\n')
    with Scripted(lambda body: notes.answer(body, usage=(2000, 0))) as server:
        flags = (*server.flags, "--jobs", 1, flag)
        for _ in range(2):
            status, report = batch([1, 2, 3], *flags, low)
            assert (status, statuses(report)) == (3, ["approved", "error", "waiting"])
            assert flag in report["halted"]
            assert len(server.requests) == 4
        assert batch([1, 2, 3], *flags, low * 10)[0] == 0
    assert list(steps(server).values()) == [1] * 9


def test_runs_share_an_endpoints_limit_and_its_back_off(batch):
    pair, first = threading.Barrier(2), iter([True, True])

    def answer(_):
        if next(first, False) and pair.wait(120) == 0:
            return error(429, retry_after=0)
        return text("Paris.", delay=0.1)

    rows = "".join(f'"What is the capital of France? ({n})"\n' for n in range(6))
    with Scripted(answer) as server:
        flags = (*server.flags, "--tier", "simple", "--jobs", 6, "--provider-concurrency", 2)
        status, report = batch(rows, *flags)
    assert (status, server.peak, len(server.requests)) == (0, 2, 7)
    assert {line["answer"] for line in report["tasks"]} == {"Paris."}
    with RunStore.open() as run_store:
        chains = (run_store.log(line["run"]).events for line in report["tasks"])
        assert sum(len(records(events, Retried)) for events in chains) == 1


def test_an_interruption_loses_no_finished_call(batch):
    def answer(body):
        if notes.step_of(body) != (2, "review"):
            return notes.answer(body)
        os.kill(os.getpid(), signal.SIGINT)
        return text("", delay=600)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with Scripted(answer) as server, pytest.raises(Cancelled, match="same command"):
        batch([1, 2], *server.flags, "--jobs", 1)
    signal.signal(signal.SIGINT, handler)
    with Scripted(notes.answer) as server:
        assert batch([1, 2], *server.flags)[0] == 0
    assert steps(server) == {(2, "review"): 1}


def test_the_clock_stops_a_batch_without_a_verdict(batch):
    with Scripted([text("", delay=600)]) as server:
        status, report = batch([1, 2], *server.flags, "--jobs", 1, "--max-time", 0.5)
    assert (status, statuses(report)[1]) == (3, "waiting")
    assert "0.5 s" in report["halted"]


@pytest.mark.parametrize(
    "cell", [{"tier": "huge"}, {"model": "opnai:x"}, {"solver": "nobody"}, {"check": "@pag"}]
)
def test_a_row_that_cannot_work_is_named_before_anything_starts(batch, cell):
    rows = notes.batch_file([1]) + json.dumps({"task": "Mend it", **cell})
    with Scripted(notes.answer) as server, pytest.raises(UsageError, match=r"jsonl, line 2: "):
        batch(rows, *server.flags)
    with RunStore.open() as run_store:
        assert (server.requests, run_store.journal.chains()) == ([], [])


def test_an_export_that_cannot_be_written_is_known_first(batch):
    for target, said in (("tasks.jsonl", "overwrite the tasks"), ("no/out.csv", "cannot be")):
        with pytest.raises(UsageError, match=said):
            batch([1], "--csv", target)


def test_tasks_come_from_stdin_and_commands_fill_both_seats(repo):
    repo.commit({"README.md": "Notes.\n"})
    seats = ("--solver-cmd", "echo a > a.txt", "--reviewer-cmd", """echo '{"findings": []}'""")
    words = ("batch", "-", *seats, "--check", "test -s a.txt")
    listed = repo.arena(*words, "--dry-run", "--json", stdin="Add a file\r\n").json
    assert listed == [{"id": "1", "task": "Add a file"}]
    done = repo.arena(*words, stdin="Add a file\r\n")
    assert (done.status, done.err) == (0, "[1/1] 1 approved: converged\n")
