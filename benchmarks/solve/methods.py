"""The four ways to put one model to a task."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import arena
from arena.core.budget import Usage
from arena.core.chat import Message
from arena.core.errors import ArenaError, ProviderError
from arena.engine.storage.run_store import RunStore
from arena.journal.views.run_state import RunState
from benchmarks import environments
from benchmarks.model import Bench
from benchmarks.solve.tasks import CHECK, CHECK_SECONDS, Task, confined
from tests.support import scripted
from tests.support.project import Repo

CODE_ONLY = "Reply with the code only."
SELF_REVIEW = f"Review your code and improve it. {CODE_ONLY}"


@dataclass(frozen=True)
class Answer:
    # Every version of solution.py in turn. The last is the one delivered.
    versions: list[str]
    # Whether the method says that it is done.
    claimed: bool
    usage: Usage
    # Why it ended, or what it said.
    note: str = ""


def one_call(bench: Bench, task: Task, folder: Path) -> Answer:
    reply = bench.ask((Message("user", f"{task.text}\n{CODE_ONLY}"),), "```python\n")
    return Answer([code_in(reply.text)], True, reply.usage)


def self_review(bench: Bench, task: Task, first: Answer) -> Answer:
    messages = (
        Message("user", f"{task.text}\n{CODE_ONLY}"),
        Message("assistant", f"```python\n{first.versions[-1]}```"),
        Message("user", SELF_REVIEW),
    )
    reply = bench.ask(messages, "```python\n")
    return Answer([*first.versions, code_in(reply.text)], True, first.usage + reply.usage)


def code_in(reply: str) -> str:
    found = re.search(r"(?s)```\w*\n(.*?)(?:\n```|\Z)", reply)
    return (found[1] if found else reply).rstrip() + "\n"


def aider(bench: Bench, task: Task, folder: Path) -> Answer:
    """A loopback server passes aider's requests on to the model. Exit status 0 is its claim."""
    project, home = folder / "project", folder / "home"
    Repo(project).commit(task.files)
    solution, versions, replies, failures = project / "solution.py", [], [], []

    def relay(body: dict) -> scripted.Answer:
        versions.append(solution.read_text())
        messages = tuple(Message(said["role"], said["content"]) for said in body["messages"])
        try:
            # It asks for an explanation before the code, so its replies get more room.
            reply = bench.ask(messages, most=768)
        except ArenaError as error:
            failures.append(error)
            return scripted.error(400, str(error))
        replies.append(reply)
        return scripted.text(reply.text, cut_off=reply.cut_off)

    with scripted.Scripted(relay) as server:
        environment = environments.bare(home)
        command = [*_aider_command(bench, project, home, server.url), "--message", task.text]
        done = subprocess.run(
            command, cwd=project, env=environment, input="", capture_output=True, text=True
        )
    if failures or not replies:
        # Neither is aider's answer, so the task is left for the next run.
        raise failures[0] if failures else ProviderError("aider did not start", done.stderr[-500:])
    usage = sum((reply.usage for reply in replies), Usage())
    return Answer([*versions[1:], solution.read_text()], done.returncode == 0, usage, done.stdout)


def _aider_command(bench: Bench, project: Path, home: Path, url: str) -> list[str]:
    window = bench.model.abilities.context_tokens
    facts = {"max_input_tokens": window, "litellm_provider": "openai", "mode": "chat"}
    (home / "model.json").write_text(json.dumps({"openai/relayed": facts}))
    return [
        str(environments.installed("aider", environments.AIDER) / "aider"),
        *environments.AIDER_QUIET,
        *("--model", "openai/relayed", "--openai-api-base", url, "--openai-api-key", "none"),
        *("--model-metadata-file", str(home / "model.json"), "--timeout", "3600"),
        *("--auto-test", "--test-cmd", confined(CHECK, project)),
        # Spares it the calls that write commit messages and shorten its history.
        *("--no-auto-commits", "--max-chat-history-tokens", str(window)),
        *("--yes-always", "--no-stream", "--no-pretty", "--no-gitignore", "solution.py"),
    ]


def in_arena(bench: Bench, task: Task, folder: Path) -> Answer:
    Repo(folder).commit(task.files)
    result = arena.run(
        task.text, path=folder, checks=[CHECK], check_timeout=CHECK_SECONDS, **bench.settings
    )
    if result.status == "error" and result.reason != "reviewer":
        raise ProviderError(result.message, "Run the benchmark again to go on")
    with RunStore.open(folder) as run_store:
        state = RunState(run_store.log(result.run).events)
        trees = [turn.proposed.tree for turn in state.rounds if turn.proposed]
        trees += [state.concluded.tree] if state.concluded else []
        store = run_store.store(state)
        versions = [(store.read(tree, "solution.py") or b"").decode() for tree in trees]
    note = f"{result.reason} after {result.rounds} round(s)"
    return Answer(versions or [""], result.status == "approved", result.usage, note)
