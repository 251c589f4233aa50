"""The programs compared, each set up for an unattended run as its own manual says."""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import environments
from benchmarks.environments import AIDER_QUIET, bare, installed
from benchmarks.peers import conduct
from benchmarks.peers.conduct import SOURCE, Conduct
from tests.support.project import CHECK, TASK

ARENA, AIDER, MINI, GRAPH = "Arena", "aider", "mini-swe-agent", "LangGraph loop"
# A name that all of them know, so that each takes its usual path and can price its calls.
MODEL = "gpt-4.1"
# The newest litellm crashes it.
_MINI = ("mini-swe-agent==2.4.6", "litellm==1.81.10")
_GRAPH = ("langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2", "langchain-openai==1.8.11")


@dataclass(frozen=True)
class Program:
    name: str
    command: tuple[str | Path, ...]
    # What follows the command, given the server's address.
    arguments: Callable[[str], tuple[str, ...]]
    reply: Callable[[Conduct, dict], object]
    env: dict[str, str]


def arena(home: Path) -> Program:
    def arguments(url: str) -> tuple[str, ...]:
        model = ("--model", f"openai:{MODEL}", "--base-url", url)
        return ("run", TASK, "--check", CHECK, "--apply", "--no-tester", *model)

    command = (Path(sys.executable).with_name("arena"),)
    return Program(ARENA, command, arguments, conduct.to_arena, _env(home))


def aider(home: Path) -> Program:
    def arguments(url: str) -> tuple[str, ...]:
        # Drawing a stream and making commits would cost aider what the others do not pay.
        ways = ("--yes-always", "--no-stream", "--no-auto-commits", *AIDER_QUIET)
        model = ("--model", f"openai/{MODEL}", "--openai-api-base", url)
        return (SOURCE, "--message", TASK, "--test-cmd", CHECK, "--auto-test", *ways, *model)

    programs = installed("aider", environments.AIDER)
    # It downloads this table unless it has a copy from the last day.
    table = next(programs.parent.glob("lib/*/site-packages/litellm/model_prices_*_backup.json"))
    (home / ".aider/caches").mkdir(parents=True)
    shutil.copyfile(table, home / ".aider/caches/model_prices_and_context_window.json")
    return Program(AIDER, (programs / "aider",), arguments, conduct.to_aider, _env(home))


def mini(home: Path) -> Program:
    def arguments(url: str) -> tuple[str, ...]:
        config = ("-c", "mini.yaml", "-c", f"model.model_kwargs.api_base={url}")
        task = f"{TASK} `{CHECK}` must pass."
        return ("-t", task, "--yolo", "--exit-immediately", "-m", f"openai/{MODEL}", *config)

    command = (installed("mini-swe-agent", _MINI) / "mini",)
    env = _env(home, MSWEA_CONFIGURED="true")
    return Program(MINI, command, arguments, conduct.to_mini, env)


def graph(home: Path) -> Program:
    def arguments(url: str) -> tuple[str, ...]:
        return (TASK, SOURCE, "--check", CHECK, "--model", MODEL, "--base-url", url)

    script = Path(__file__).with_name("graph_loop.py")
    command = (installed("langgraph", _GRAPH) / "python", "-P", script)
    env = _env(home, LANGSMITH_TRACING="false")
    return Program(GRAPH, command, arguments, conduct.to_graph, env)


def _env(home: Path, **more: str) -> dict[str, str]:
    """Every program's check finds the same Python and pytest."""
    env = bare(home)
    path = os.pathsep.join((str(Path(sys.executable).parent), env["PATH"]))
    return {**env, "PATH": path, "OPENAI_API_KEY": "scripted", **more}
