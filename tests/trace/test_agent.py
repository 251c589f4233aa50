"""`--agent`, with a stand-in for the program inside the real sandbox."""

import json
import os
import sys
from pathlib import Path

import pytest

from arena import settings
from arena.core.budget import Budget
from arena.trace.model.agent import Agent
from arena.trace.model.tracer import refine
from arena.trace.repository import Repository
from arena.trace.trace import trace
from tests.integrations.formats import claude, lines


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Installs a `claude` that runs a script, keeps its output and gives a fixed answer."""
    programs, notes = tmp_path / "programs/bin", tmp_path / "notes"
    for folder in (programs, notes, tmp_path / "user"):
        folder.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")

    def install(script, **answer):
        (notes / "says").write_text(lines(claude(f"Found it.\n{json.dumps(answer)}")))
        steps = f"cat >> {notes}/asked\n{{ {script}\n}} > {notes}/seen 2>&1\ncat {notes}/says\n"
        (programs / "claude").write_text(f"#!/bin/sh\n{steps}")
        (programs / "claude").chmod(0o755)
        return notes

    return install


@pytest.mark.parametrize("blind", [False, True])
def test_it_searches_a_copy_of_the_history(history, stand_in, blind):
    script = f"git log --format=%s; cat fix.diff; git show {history.later}; ls -A {history.path}"
    notes = stand_in(script, commit=history.origin, quote="name_length + 1", why="One too many")
    done = history.repo.arena("trace", "v4", "--agent", "claude", "--json", *["--blind"] * blind)
    assert done.status == 0 and done.json["usage"]["calls"] == 1
    assert "the agent chose it (its words: One too many)" in done.json["introduced"][0]["why"]
    seen = (notes / "seen").read_text()
    assert seen.startswith("Describe the file\n") and "Add support for names" in seen
    assert "-\tmemcpy" in seen and "\nNEWS\n" not in seen
    assert ("secret of the future" in seen) != blind


def test_a_false_claim_is_sent_back_and_changes_nothing(history, stand_in):
    notes = stand_in("true", commit=history.shift, quote="invented(code)")
    found = history.repo.arena("trace", "v4", "--agent", "claude", "--json").json
    assert found["introduced"][0]["commit"] == history.origin
    assert "neither adds nor removes" in found["notes"][0]
    assert (notes / "asked").read_text().count("Refused: ") == 2


def test_it_is_kept_from_a_callers_secrets_and_within_its_time(
    history, stand_in, tmp_path, monkeypatch
):
    (tmp_path / "key.txt").write_text("the answers")
    monkeypatch.setenv("PLATFORM_WORD", "sesame")
    notes = stand_in(f"cat {tmp_path}/key.txt; echo word=$PLATFORM_WORD.; sleep 100")
    home, repo = settings.Home.find(), Repository(history.path)
    chosen = settings.load({}, home=home)
    agent = Agent("claude", chosen, home, (tmp_path / "key.txt",), ("PLATFORM_WORD",))
    refined, _ = refine(repo, trace(repo, "v4"), agent, budget=Budget(10**6, 1, 3))
    seen = (notes / "seen").read_text()
    assert "word=." in seen and "the answers" not in seen
    assert "limit of 3 s" in refined.notes[0]
    assert not list(home.checkouts.iterdir())


def test_its_failure_still_gives_what_git_found(history):
    program = Path(__file__).parents[1] / "integrations/acp_agent.py"
    spec = f"acp:{sys.executable} {program} signed-out"
    done = history.repo.arena("trace", "v4", "--agent", spec, "--json")
    assert done.status == 3 and "sign in first" in done.err
    assert done.json["introduced"][0]["commit"] == history.origin
