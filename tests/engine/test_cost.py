"""What keeps a run cheap, held without a clock. `make bench-peers` measures it."""

import re
import subprocess
import sys
from functools import partial

import pytest

import arena
from benchmarks.peers import report
from benchmarks.peers.conduct import HONEST, to_arena
from benchmarks.peers.trial import characters
from tests.support.cast import QUICK, company, project, seats, via
from tests.support.project import CHECK, FIXED, TASK, Repo
from tests.support.scripted import Scripted

IMPORT_TIMES = {"PYTHONPROFILEIMPORTTIME": "1"}


def imported(done):
    assert done.status == 0, done.err
    return set(re.findall(r"(?m)^import time:.*\| +(\S+)$", done.err))


def test_help_loads_no_command_and_no_library_but_click(repo):
    loaded = imported(repo.arena("--help", env=IMPORT_TIMES))
    assert {"click", "arena.cli.main"} <= loaded
    assert not loaded & {"arena.core.events", "arena.settings", "msgspec", "rich", "yaml"}
    assert not [name for name in loaded if name.startswith(("arena.engine", "arena.fleet"))]


def test_a_one_file_fix_takes_three_short_calls_and_no_heavy_library(median):
    with Scripted(partial(to_arena, HONEST)) as server:
        done = median.arena("run", TASK, "--check", CHECK, *server.flags, env=IMPORT_TIMES)
    loaded = imported(done)
    heavy = {"anthropic", "numpy", "jinja2", "tree_sitter", "xllamacpp"}
    assert "openai" in loaded and loaded & heavy == set()
    assert seats(server) == ["solver", "solver", "reviewer"]
    assert "== FAILURES ==\n__ test_even __\n\n    def test_even():" in server.requests[0].text
    assert sum(characters(request.body) for request in server.requests) < 14_000


def test_every_task_starts_its_prompts_alike(tmp_path):
    """A provider caches a prefix: the tools, the system message, then the task."""
    bodies = []
    for name, task in (("a", TASK), ("b", "Fix the bug in median() in stats.py.")):
        with Scripted(company()) as server:
            repo = project(Repo(tmp_path / name))
            arena.run(task, path=repo.path, checks=[QUICK], **via(server))
        assert seats(server) == ["solver", "solver", "reviewer"]
        bodies.append([request.body for request in server.requests])
        assert all(b["messages"][1]["content"].startswith(f"## Task\n{task}") for b in bodies[-1])
    for one, other in zip(*bodies, strict=True):
        assert (one.get("tools"), one["messages"][0]) == (other.get("tools"), other["messages"][0])


def test_the_benchmark_counts_a_process_that_nobody_waits_for():
    code = """
import os, sys
from benchmarks.peers.processes import measure
print(measure(["sh", "-c", f"{sys.executable} -c '[1] * 20_000_000' &"], ".", {}).megabytes)"""
    assert float(subprocess.check_output([sys.executable, "-c", code])) > 160


@pytest.mark.parametrize(
    ("own", "missed"),
    [
        ({}, []),
        ({report.RUN: 10}, [(report.RUN, "aider"), (report.RUN, "mini-swe-agent")]),
        ({report.MEMORY: 10}, [(report.MEMORY, "aider"), (report.MEMORY, "mini-swe-agent")]),
        ({report.HELP: 2}, [(report.HELP, "LangGraph loop")]),
    ],
)
def test_the_benchmark_names_each_missed_target(own, missed):
    names = (report.RUN, report.PROCESSOR, report.MEMORY, report.PROMPT, report.HELP)
    sizes = {"Arena": 1, "aider": 10, "mini-swe-agent": 10, "LangGraph loop": 5}
    figures = {program: dict.fromkeys(names, size) for program, size in sizes.items()}
    figures["Arena"] |= own
    assert [(r.figure, r.peer) for r in report.ratios(figures) if r.is_missed] == missed


def test_verify_with_no_model_loads_no_code_that_drives_one(median):
    median.write({"stats.py": FIXED})
    loaded = imported(median.arena("verify", "--check", CHECK, env=IMPORT_TIMES))
    assert "arena.checks.gate.gate" in loaded
    assert not loaded & {"httpx2", "openai", "anthropic", "numpy", "rich", "xllamacpp"}
    unused = (
        *("arena.agents.editing", "arena.agents.small", "arena.agents.toolloop"),
        *("arena.models.local", "arena.engine.routing", "arena.landing"),
    )
    assert not [name for name in loaded if name.startswith(unused)]
