"""Real runs for the board to show, and the board itself."""

import contextlib
import json
import shlex
import subprocess
import sys
import threading

import httpx
import uvicorn

import arena
from arena.engine.storage.run_store import RunStore
from arena.web import server
from arena.web.app import create
from tests.drills import contest_story
from tests.support.project import BUGGY, CHECK, FIXED, TASK
from tests.support.scripted import Scripted, call, text, text_of

TOKEN = "a-token-for-tests"
MARKUP = "<img src=x onerror=\"document.title='owned'\"><script>document.title='owned'</script>"
NO_FINDINGS = """echo '{"findings": []}'"""
PATIENCE = 300


def writes(*rounds):
    """A solver command that writes each round's files."""
    cases = (
        f"{number}) {'; '.join(f'printf %s {shlex.quote(v)} > {k}' for k, v in files.items())};;"
        for number, files in enumerate(rounds, 1)
    )
    return f"case $ARENA_ROUND in {' '.join(cases)} esac"


def finds(*findings):
    return f"printf %s {shlex.quote(json.dumps({'findings': findings}))}"


def run(repo, task, **settings):
    result = arena.run(task, path=repo.path, **{"tier": "medium", **settings})
    assert result.status != "error", result.message
    return result.run


def mended(repo):
    """A wrong first round, then a fix on which a reviewer remarks. All its texts hold markup."""
    remark = {"severity": "P3", "title": f"Name the middle {MARKUP}", "file": "stats.py"}
    return run(
        repo,
        f"{TASK} {MARKUP}",
        checks=[CHECK],
        holdouts=["test -n held-out-words"],
        solver_cmd=writes({"stats.py": f"{BUGGY}# soon\n"}, {"stats.py": f"{FIXED}# {MARKUP}\n"}),
        reviewer_cmd=finds({**remark, "quote": "return (ordered[", "expected": MARKUP}),
    )


def quick(repo, task="Add a note.", **settings):
    """An approved run that costs little."""
    agents = {"solver_cmd": "echo note > note.txt", "reviewer_cmd": NO_FINDINGS}
    return run(repo, task, **{"checks": ["true"], **agents, **settings})


def asking(repo, task="Add a note.", question="May the note be in English?"):
    """A run that waits for the user."""
    return quick(
        repo, task, solver_cmd=f"echo note > note.txt; echo {shlex.quote(f'ASK: {question}')}"
    )


def shop(colour, width):
    return (
        '<!doctype html><html lang="zh"><meta charset="utf-8"><title>面包店</title>\n'
        '<meta name="viewport" content="width=device-width">\n'
        f'<main style="width:{width};padding:40px 0;background:{colour};text-align:center">\n'
        "<h1>面包店</h1><p>每天清晨出炉。</p>\n</main></html>\n"
    )


def restyled(repo):
    """A task in Chinese, with screenshots before and after."""
    repo.commit({"index.html": shop("#eee", "900px")})
    solver = writes({"index.html": shop("#fde8c8", "auto")})
    checks = ["@page index.html --widths mobile"]
    return quick(repo, "首页在手机上会横向滚动，请修复。", checks=checks, solver_cmd=solver)


def planned(repo):
    """Three subtasks, the last of which waits for the other two."""
    goals = {"read": "Write read.txt", "sum": "Write sum.txt", "show": "Write show.txt"}
    subtasks = [{"id": id, "goal": goal, "files": [f"{id}.txt"]} for id, goal in goals.items()]
    subtasks[-1]["after"] = ["read", "sum"]

    def model(body):
        if not body.get("tools"):
            return {"subtasks": subtasks, "phases": False}
        if body["messages"][-1]["role"] == "tool":
            return text("Written.", usage=(1200, 34))
        name = next(id for id, goal in goals.items() if goal in text_of(body))
        return call("write", path=f"{name}.txt", content=f"{name}\n")

    with Scripted(model) as scripted:
        models = {"model": "openai:scripted", "base_url": scripted.url}
        return run(repo, "Build a report.", tier="complex", reviewer_cmd=NO_FINDINGS, **models)


def answered(repo):
    with Scripted([f"Paris. {MARKUP}"]) as scripted:
        models = {"model": "openai:scripted", "base_url": scripted.url}
        return run(repo, "What is the capital of France?", tier="simple", **models)


def play_contest(repo, folder, *flags, env=None):
    facts = contest_story.tell(folder / "audited", ["net"])
    key = contest_story.write_key(folder / "key.jsonl", facts)
    rules = ("--repo", folder / "audited", "--baseline", "base", "--practice", key, *flags)
    for words in (("init", *rules), ("play", "--workers", "1")):
        done = repo.arena("contest", *words, env=env)
        assert done.status == 0, done.err
    return facts


@contextlib.contextmanager
def started(repo, *words):
    """An `arena` process that does not outlive the test."""
    command = [sys.executable, "-P", "-m", "arena", *words]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=repo.path, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait(PATIENCE)


class Board:
    """The real server, in a thread: a process for each test would cost a second."""

    def __init__(self, repo):
        self.run_store = RunStore.open(repo.path, create=True)
        self._listener = server.listen(0)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        app = create(self.run_store, TOKEN, lambda: self._server.should_exit)
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],))
        self.stranger = self._client({})
        self.client = self._client({"Authorization": f"Bearer {TOKEN}"})

    def _client(self, headers):
        # There is no TLS here, and loading the certificates is slow.
        options = {"timeout": PATIENCE, "trust_env": False, "verify": False}
        return httpx.Client(base_url=self.url, headers=headers, **options)

    def link(self, path="/"):
        return f"{self.url}{path}{'&' if '?' in path else '?'}token={TOKEN}"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.client.close()
        self.stranger.close()
        self._server.should_exit = True
        self._thread.join()
        self._listener.close()
        self.run_store.journal.close()
