"""Runs through real Temporal and Postgres, on a worker that shares no folder with the submitter."""

import contextlib
import secrets
import signal
import threading
from pathlib import Path

import pytest

from arena.core import events as ev
from arena.core.record import records
from arena.fleet.workflow import Order
from arena.journal.opening import journal_name
from arena.journal.views.run_state import RunState
from arena.web import runs as board
from tests.fleet import notes
from tests.fleet.servers import until
from tests.support.scripted import Scripted

KEY = "sk-worker-0123456789abcdef"
CONTENT = ("--reviewer-cmd", """echo '{"findings": []}'""")
PAGE = "<!doctype html><html lang=en><title>Hello</title><main><h1>Hello</h1></main></html>"


def by_command(command, check="test -s a.txt"):
    return ("run", "Add a file", "--solver-cmd", command, *CONTENT, "--check", check, "--json")


def is_alive(words):
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if file.read_bytes().split(b"\0")[:-1] == words.encode().split():
                return True
    return False


def stored_text(site):
    both = "SELECT data FROM events UNION ALL SELECT encode(data, 'escape') FROM blobs"
    return "\n".join(data for (data,) in site.run_store.journal.database.query(both))


def temporal_history(site, run):
    run_store = site.run_store
    seq = RunState(run_store.journal.events(run)).dispatched.seq
    name = Order(journal_name(run_store.project.root, run_store.local), run, seq).id
    return name, site.temporal.command("workflow", "show", "-w", name, "--detailed").stdout


def test_a_workers_patch_logs_and_pictures_reach_the_submitter_and_its_key_does_not(site):
    site.worker("ash", "--allow-commands", OPENAI_API_KEY=KEY)
    site.repo.write({"untracked.html": PAGE})
    command = 'echo "key $OPENAI_API_KEY url [$ARENA_JOURNAL_URL]"; cp untracked.html index.html'
    done = site.arena(*by_command(command, "@page index.html --widths mobile"), "--fleet")
    assert (done.status, done.json["proof"]) == (0, "fixed"), done.err
    assert "Worker: ash" in done.err
    run, run_store = done.json["run"], site.run_store
    story, folder = RunState(run_store.log(run).events), run_store.project.run_folder(run)
    (picture,) = (a for a in story.rounds[0].examination.checks[0].artifacts if "png" in a.path)
    (folder / picture.path).unlink()
    assert board.read_file(run_store, story, picture.path).startswith(board.PNG)
    assert any("key [secret] url []" in log.read_text() for log in folder.glob("logs/*.log"))
    history = temporal_history(site, run)[1]
    assert run in history and "Add a file" not in history
    for secret in (KEY, site.postgres.password):
        assert secret not in stored_text(site) + history
    assert site.arena("apply", run).status == 0
    assert site.repo.read("index.html") == PAGE

    # The submitter's own signature is on the chain's end by now, and the worker's still counts.
    (site.home("submitter") / "keys/trusted").write_text("")
    audit = site.arena("audit")
    assert (audit.status, "is neither this user nor listed" in audit.out) == (1, True)
    checks = {item["name"]: item for item in site.arena("doctor", "--json").json["checks"]}
    assert (checks["postgres"]["state"], checks["temporal"]["state"]) == ("ok", "failed")
    assert "(ash)" in checks["temporal"]["detail"]


def test_setup_runs_once_for_each_lock_file_and_sees_no_key(site):
    worker = site.worker("ash", "--allow-commands", OPENAI_API_KEY=KEY)
    setup = 'grep -v broken a.lock && mkdir vendor && echo "$(cat a.lock)$OPENAI_API_KEY" >vendor/v'
    site.repo.commit({"arena.toml": f"setup = '{setup}'\n", ".gitignore": "vendor/\n"})
    assert site.arena("trust", "--yes").status == 0
    for files, version, builds in (
        ({"a.lock": "one"}, "one", 1),
        ({"README.md": "Other notes.\n"}, "one", 1),
        ({"a.lock": "two"}, "two", 2),
    ):
        site.repo.write(files)
        done = site.arena(*by_command("cp vendor/v a.txt", f"grep -x {version} a.txt"), "--fleet")
        assert (done.status, worker.err.count("setup: ")) == (0, builds), done.err
    site.repo.write({"a.lock": "broken"})
    done = site.arena(*by_command("true"), "--fleet")
    assert (done.status, "On worker ash: `setup` exited with 1" in done.err) == (3, True)
    site.repo.write({"tasks.txt": "Add a file.\nAdd another.\nAdd a third.\n"})
    done = site.arena("batch", "tasks.txt", *by_command("true")[2:], "--fleet")
    assert (done.status, "2 row(s) wait" in done.err) == (3, True), done.err


def test_cancelling_reaches_the_sandbox_and_the_run_goes_on_later(site, tmp_path):
    site.worker("ash", "--allow-commands")
    nap, flag = f"sleep {10**6 + secrets.randbelow(10**6)}", tmp_path / "flag"
    first = by_command(f"test -e {flag} || {nap}; echo a > a.txt")
    run_store = site.run_store

    def from_temporal(_):
        name = temporal_history(site, run_store.journal.find("last"))[0]
        site.temporal.command("workflow", "cancel", "-w", name)

    for words, cancel, status in (
        ((*first, "--fleet"), from_temporal, 3),
        (("resume", "last"), lambda started: started.signal(signal.SIGINT), 130),
        (("resume", "last"), lambda _: run_store.cancel("last"), 3),
    ):
        submitter = site.start(*words)
        until(lambda: is_alive(nap), "the solver")
        assert run_store.is_running(run_store.journal.find("last"))
        cancel(submitter)
        assert submitter.wait() == status, submitter.err
        until(lambda: not is_alive(nap), "the solver's end")
    assert not run_store.cancel("last")
    flag.touch()
    assert site.arena("resume", "last", "--json").json["status"] == "approved"
    assert len(records(run_store.log("last").events, ev.Claimed)) == 4


def test_a_worker_drains_or_passes_on_and_a_batch_outlives_its_submitter(site):
    gates, held = {1: threading.Event(), 2: threading.Event()}, []

    def answer(body):
        number, step = notes.step_of(body)
        if step == "review" and number in gates:
            held.append(number)
            gates[number].wait(600)
        return notes.answer(body)

    site.repo.write({"tasks.jsonl": notes.batch_file([1, 2])})
    with Scripted(answer) as model:
        first = site.worker("ash", *model.flags, "--jobs", 2)
        submitter = site.start("batch", "tasks.jsonl", "--fleet", "--json")
        until(lambda: len(held) == 2, "both reviews")
        submitter.signal(signal.SIGKILL)
        submitter.wait()
        submitter = site.start("batch", "tasks.jsonl", "--fleet", "--json")
        first.signal(signal.SIGTERM)
        first.says("Draining 2")
        gates[1].set()
        first.says("approved").signal(signal.SIGTERM)
        assert first.wait() == 0
        gates[2].set()
        # The rest is done from the journal and the bundles alone.
        site.worker("birch", *model.flags)
        assert submitter.wait() == 0, submitter.err
    chains = (site.run_store.log(line["run"]).events for line in submitter.json["tasks"])
    claims = [[claim.worker for claim in records(events, ev.Claimed)] for events in chains]
    assert (claims, sorted(held), len(model.requests)) == (
        [["ash"], ["ash", "birch"]],
        [1, 2, 2],
        7,
    )


def test_workers_hold_a_batch_to_its_budget_and_a_run_moves_between_here_and_there(site):
    site.repo.write({"tasks.jsonl": notes.batch_file([1, 2, 3])})
    with Scripted(lambda body: notes.answer(body, usage=(1000, 0))) as model:
        there = ("batch", "tasks.jsonl", "--fleet", "--no-tester")
        done = site.start(*there, "--max-tokens", 2000, "--json")
        done.says("No worker serves the queue")
        until(lambda: stored_text(site).count('"allowance"') == 3, "three orders")
        site.worker("ash", *model.flags, "--jobs", 1)
        assert (done.wait(), done.json["counts"], len(model.requests)) == (3, {"error": 3}, 2)
        assert "limit of 2,000 tokens" in done.json["halted"]
        begun = next(line["run"] for line in done.json["tasks"] if line["usage"]["calls"])
        assert site.arena("resume", begun, "--here", *model.flags).status == 0
        assert len(model.requests) == 3
        # Begun here, stopped before its review, and ended on the worker.
        here = ("batch", "tasks.jsonl", "--jobs", 1, "--max-tokens", 5000, *model.flags)
        assert (site.arena(*here).status, len(model.requests)) == (3, 5)
        assert site.arena(*there).status == 0
    assert len(model.requests) == 9


def test_a_worker_refuses_strangers_and_their_commands(site):
    site.worker("ash").says("serves")
    done = site.arena(*by_command("echo a > a.txt"), "--fleet")
    assert (done.status, "or with --allow-commands" in done.err) == (3, True)
    site.home("stranger", trusted=False)
    done = site.arena(*by_command("echo a > a.txt"), "--fleet", name="stranger")
    assert done.status == 3
    assert "On worker ash" in done.err and "is neither this user nor listed" in done.err
    assert "claimed" not in [
        event.kind for event in site.run_store.journal.events(done.json["run"])
    ]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("run", "Mend it", "--fleet"), "needs `journal_url` and `temporal_address`"),
        (("run", "Mend it", "--fleet", "--no-sandbox"), "--no-sandbox is each worker's own"),
        (("worker",), "needs `journal_url` and `temporal_address`"),
    ],
)
def test_what_the_fleet_lacks_is_said_before_a_run_exists(repo, words, said):
    done = repo.arena(*words)
    assert (done.status, said in done.err) == (2, True), done.err
    assert not (repo.path / ".arena/runs").exists()
