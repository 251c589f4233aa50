"""Make a new fixture from real runs: python -m tests.surface.record NAME

A fixture is never made again. Each release adds one of its own.
A contest's leases hold the name of the host, so make it on one whose name tells nothing.
"""

import contextlib
import dataclasses
import os
import shutil
import sqlite3
import subprocess
import sys

import arena
from arena.engine.storage.run_store import RunStore
from arena.journal.keys import Keys
from arena.settings import Home, load
from tests.conftest import clear_providers
from tests.drills import contest_story
from tests.fleet.servers import Postgres, Temporal, program, until
from tests.support.cast import NO_FINDINGS, company, saying, writing
from tests.support.project import Repo
from tests.support.scripted import Scripted, call, error, text
from tests.surface import fixtures, records, scene
from tests.surface.calling import ask, inside
from tests.surface.fixtures import ORIGIN
from tests.surface.scene import CHECK, MENDS, RIGHT, TASK, WRONG
from tests.web import stage

# Signing keys that anyone may know.
_KEYS = {"home": "11" * 32, "colleague": "22" * 32}


def record(name):
    assert name not in fixtures.names(), f"The fixture {name} exists, and must stay as it is."
    clear_providers()
    os.environ["GIT_TEMPLATE_DIR"] = ""
    ORIGIN.mkdir()
    try:
        repo = _set_up()
        with inside(ORIGIN) as patch:
            runs = _with_models(repo) | _taught(repo) | _with_commands(repo)
            runs |= _with_judges() | _landed(runs["mended"]) | _asking() | _unfinished(repo)
            _hand_over(runs["stopped"], patch)
            _play_contest(repo, patch)
            facts = {"formats": records.formats(), "runs": runs, "printed": _printed()}
            facts["settings"] = _settings(repo)
            facts["fleet"] = _on_fleet(repo, patch)
        shutil.rmtree(ORIGIN / "colleague")
        _fold_journal()
        fixtures.pack(name, _plain(runs), facts)
    finally:
        shutil.rmtree(ORIGIN)


def _set_up():
    for user, key in _KEYS.items():
        Repo(ORIGIN / user, git=False).write({"keys/signing.key": key})
    trusted = "".join(f"{Keys(ORIGIN / user / 'keys').public} {user}\n" for user in _KEYS)
    own = scene.OWN_SETTINGS.format(project=ORIGIN / "project")
    for user in _KEYS:
        Repo(ORIGIN / user, git=False).write({"keys/trusted": trusted, "arena.toml": own})
    Repo(ORIGIN / "library", git=False).write({"shell-tuner.md": scene.IMPORTED})
    repo = Repo(ORIGIN / "project")
    with inside(ORIGIN):
        ask("roles", "add", ORIGIN / "library", "--words-only")
        ask("hook", "install", "--check", CHECK)
    repo.commit(scene.FILES)
    return repo


def _with_models(repo):
    def reviewer(said):
        finding = {"severity": "P0", "title": "Unfinished", "quote": "capital of France"}
        return {"findings": [finding] if "+draft" in said and "b.md" not in said else []}

    answers = [error(429, retry_after=0), text("法国的", cut_off=True), "法国的首都是巴黎。"]
    with Scripted(answers) as server:
        words = ("法国的首都是哪里？", "--tier", "simple", "--file", "tasks.txt", *server.flags)
        answered = ask("run", *words)["run"]
        server.script = scene.team(reviewer, {"draft.md": "draft"}, answerer="")
        words = ("What is the capital of France?", "--tier", "simple", "--apply", *server.flags)
        climbed = ask("run", *words)["run"]
    repo.write({"a.md": None, "b.md": None, "draft.md": None})
    steps = [call("run", command=CHECK), call("write", path="double.sh", content=RIGHT), "Done."]
    with Scripted(steps) as server:
        words = (TASK, "--check", CHECK, "--reviewer-cmd", NO_FINDINGS, *server.flags)
        return {"answered": answered, "climbed": climbed, "tools": ask("run", *words)["run"]}


def _taught(repo):
    solver = "if grep -q 'hold no TODO'; then echo Ready. ; else echo TODO; fi > notes.txt"
    seats = ("--solver-cmd", solver, "--reviewer-cmd", NO_FINDINGS, "--reviewer", "notes-reviewer")
    refused = ask("run", "Write notes.txt.", "--check", "test -s notes.txt", *seats)["run"]
    lesson = ("Notes must be finished, and hold no TODO.", "--check", "! grep -qs TODO notes.txt")
    redone = ask("reject", refused, *lesson, "--redo")["run"]
    repo.commit()
    return {"refused": refused, "redone": redone}


class _Spender:
    def solve(self, brief, desk):
        desk.spend(arena.Usage(1, 100, 10, None))
        return arena.Attempt("The tests contradict the task.", gave_up=True)


def _with_commands(repo):
    remark = {"severity": "P3", "title": "No comment", "file": "double.sh", "quote": "echo $(("}
    remark |= {"line": 1, "expected": "A word on what it prints"}
    solver = stage.writes({"double.sh": WRONG}, {"double.sh": RIGHT})
    given = (TASK, "--check", CHECK)
    seats = ("--solver-cmd", solver, "--reviewer-cmd", saying(remark))
    runs = {"mended": ask("run", *given, *seats, "--holdout", "test $(sh double.sh 5) = 10")["run"]}
    ask("accept", "last")
    cheat = ("--solver-cmd", writing({"tests/check.sh": "exit 0\n"}), "--max-rounds", 1)
    runs["tampered"] = ask("run", *given, *cheat, "--reviewer-cmd", NO_FINDINGS, status=1)["run"]
    runs["gave_up"] = arena.run(TASK, checks=CHECK, solver=_Spender(), reviewer_cmd=NO_FINDINGS).run
    repo.write({"double.sh": RIGHT})
    runs["verified"] = ask("verify", "--task", *given)["run"]
    repo.write({"double.sh": scene.FAULTY})
    ask(*scene.BATCH)
    return runs


def _with_judges():
    """A hired role, a tester, and a referee who dismisses a finding whose probe fails."""
    command = "test $(sh double.sh 4) = 8"
    tester = {"requirements": [{"text": "4 gives 8", "quote": "twice", "command": command}]}
    doubt = {"severity": "P1", "title": "No halves", "file": "double.sh", "quote": "echo $(("}
    script = company(
        solver={"double.sh": RIGHT},
        recruiter={"hire": "library/shell-tuner", "parts": [1]},
        tester=tester,
        reviewer={"findings": [doubt | {"probe": "test $(sh double.sh 1) = 2.0"}]},
        oracle={"must_pass": False},
        referee={"ruling": "dismissed", "reason": "The task has whole numbers."},
    )
    with Scripted(script) as server:
        task = f"{TASK} Profile such shell scripts, and make them quick."
        words = (task, "--check", CHECK, "--tier", "medium", *server.model_flags)
        return {"refereed": ask("run", *words, "--tester-model", "openai:scripted")["run"]}


def _landed(first):
    """Two runs that conflict, landed on a branch."""
    own, both = (writing({"double.sh": f"{RIGHT}# {word}\n"}) for word in ("Doubles.", "Merged."))
    solver = f"if grep -qi conflict; then {both}; else {own}; fi"
    seats = ("--solver-cmd", solver, "--reviewer-cmd", NO_FINDINGS)
    second = ask("run", TASK, "--check", CHECK, *seats)["run"]
    assert ask("land", first, second, "--branch", "both")["landed"][1]["repair"]
    return {"landed": second}


def _asking():
    """One run whose question was answered, and one that still waits."""
    seats = ("--solver-cmd", scene.ASKS, "--reviewer-cmd", NO_FINDINGS)
    allowed, waiting = (ask("run", TASK, "--check", CHECK, *seats, status=1)["run"] for _ in "ab")
    ask("answer", allowed, "yes")
    return {"allowed": allowed, "waiting": waiting}


def _unfinished(repo):
    def reviewer(said):
        return error(401) if "Part b." in said else {"findings": []}

    with Scripted(scene.team(reviewer)) as server:
        words = (TASK, "--check", CHECK, "--tier", "complex", *server.flags)
        stopped = ask("run", *words, status=3)["run"]
    solver = stage.writes({"double.sh": WRONG}, {"double.sh": RIGHT})
    solver = f'[ "$HOLD" != "$ARENA_ROUND" ] || sleep 600; {solver}'
    words = ("run", TASK, "--check", CHECK, "--solver-cmd", solver, "--reviewer-cmd", NO_FINDINGS)
    with RunStore.open() as store, _started(*words, HOLD="2") as process:

        def is_held():
            last = store.log("last").events[-1]
            return (last.kind, last.data.get("round")) == ("began", 2) and last.run

        killed = until(is_held, "the second round")
        process.kill()
    return {"stopped": stopped, "killed": killed}


@contextlib.contextmanager
def _started(*words, cwd=None, **env):
    command = [sys.executable, "-P", "-m", "arena", *words]
    with subprocess.Popen(command, cwd=cwd, env=os.environ | env) as process:
        try:
            yield process
        finally:
            process.terminate()


def _hand_over(run, patch):
    """A colleague tries to go on with the run, so two keys have signed its chain."""
    with Scripted(company(reviewer=error(401))) as server, patch.context() as other:
        other.setenv("ARENA_HOME", str(ORIGIN / "colleague"))
        ask("resume", run, *server.flags, status=3)


def _play_contest(repo, patch):
    facts = contest_story.tell(ORIGIN / "studied.git", ["net"])
    key = contest_story.write_key(ORIGIN / "key.jsonl", facts)
    copy, close, decoy = (facts["net", kind] for kind in ("copy", "close", "decoy"))
    patch.setenv("ARENA_TEAM_TOKEN", ask("contest", "member", "add", "ash")["token"])
    with stage.Board(repo) as board:
        rules = ("--repo", ORIGIN / "studied.git", "--baseline", "base", "--practice", key)
        ask("contest", "init", *rules, "--team", board.url, "--format", "L3=flag{{cwe}}")
        ask("contest", "propose", close["fix"], "--cwe", close["cwe"], "--why", "It frees twice.")
        rated = [
            {"commit": one["fix"], "percent": 95, "why": "A fix"} for one in (copy, close, decoy)
        ]
        with Scripted(lambda _: {"fixes": rated}) as server:
            ask("contest", "scan", "--workers", 1, *server.model_flags)
        ask("contest", "assign", copy["fix"][:12], "net")
        ask("contest", "submit", copy["fix"][:12], "--level", 2, status=1)
        ask("contest", "submit", copy["fix"][:12])
        ask("contest", "submit", decoy["fix"][:12], status=1)
        ask("contest", "approve", close["fix"][:12], 3, close["cwe"], "--why", "I read it.")


def _printed():
    """What a later version must still say of all this, by the command that says it."""
    # A killed run's summary lags behind its events until it is rebuilt.
    ask("audit")
    listed = ask("list")
    printed = {"list": listed}
    for run in listed:
        status = {"approved": 0, "answered": 0, "rejected": 1}.get(run["status"], 3)
        printed[f"show {run['run']}"] = shown = ask("show", run["run"], status=status)
        if run["status"] == "unfinished":
            del shown["message"]
    printed["stats"] = {name: value for name, value in ask("stats").items() if name != "advice"}
    role = ask("roles", "show", "notes-reviewer")
    own = ("id", "name", "name_zh", "version", "seat", "description", "duties", "tools", "origin")
    printed["roles show notes-reviewer"] = {name: role[name] for name in own}
    state = ask("contest", "status")
    printed["contest status"] = {name: state[name] for name in ("rules", "tally", "ledger")}
    return printed | {words: ask(*words.split()) for words in ("lessons", "contest member list")}


def _settings(repo):
    """Those that the files set."""
    files = {"arena.toml": repo.read("arena.toml").encode()}
    read = load({}, home=Home.find(), root=repo.path, read=files.get)
    usual = dataclasses.asdict(type(read)())
    return {k: v for k, v in dataclasses.asdict(read).items() if v != usual[k]}


def _on_fleet(repo, patch):
    """A run and a scan on a real worker, kept as a dump of the project's schema."""
    with Postgres(durable=False) as postgres, Temporal() as temporal, patch.context() as fleet:
        fleet.setenv("ARENA_JOURNAL_URL", postgres.url)
        fleet.setenv("ARENA_TEMPORAL_ADDRESS", temporal.address)
        colleague = ORIGIN / "colleague"
        words = ("worker", "--name", "birch", "--allow-commands")
        with _started(*words, cwd=colleague, ARENA_HOME=str(colleague)):
            result = ask("run", TASK, "--check", CHECK, *MENDS, "--fleet")
            studied = ("--repo", ORIGIN / "studied.git", "--baseline", "base")
            practice = repo.read(".arena/practice.json")
            ask("contest", "init", *studied, "--practice", ORIGIN / "key.jsonl")
            ask("contest", "scan", "--fleet", "--workers", 1, "--limit", 1)
            repo.write({".arena/practice.json": practice})
        [(schema,)] = postgres.query("SELECT nspname FROM pg_namespace WHERE nspname ~ '^arena_'")
        dump = ("--schema", schema, "--inserts", "--no-owner", "--no-privileges", postgres.url)
        lines = subprocess.check_output([program("pg_dump"), *dump], text=True).splitlines()
    # The rest sets up a session of psql's, and differs from one version of it to the next.
    kept = (line for line in lines if line and not line.startswith(("--", "\\", "SET ", "SELECT ")))
    (ORIGIN / "postgres.sql").write_text("\n".join(kept) + "\n")
    shutil.rmtree(repo.path / ".arena/runs" / result["run"])
    return {"journal_name": schema.removeprefix("arena_"), "result": result}


def _fold_journal():
    """Into one file, with nothing left in its write-ahead log."""
    with contextlib.closing(sqlite3.connect(ORIGIN / "project/.arena/journal.db")) as database:
        database.execute("VACUUM")
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _plain(runs):
    [lesson] = (ORIGIN / "project/.arena/lessons").glob("*.md")
    return {
        "journal.db": "project/.arena/journal.db",
        "postgres.sql": "postgres.sql",
        "receipt.json": f"project/.arena/runs/{runs['mended']}/receipt.json",
        "lesson.md": str(lesson.relative_to(ORIGIN)),
        "role.md": "project/.arena/roles/notes-reviewer.md",
        "project-settings.toml": "project/arena.toml",
        "own-settings.toml": "home/arena.toml",
    }


if __name__ == "__main__":
    record(*sys.argv[1:])
