"""Whole runs with stand-ins for the programs. `make test-agents` drives the real ones."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

import arena
from arena.agents.external.command import at_hand
from arena.core.evidence import Artifact
from tests.integrations.formats import FORMATS, claude, lines
from tests.integrations.sign import CHECK, CONTENT, MENDED, TASK

REMARK = {"severity": "P4", "title": "Say when", "file": "sign.txt", "quote": "open"}
STAND_IN = """#!/bin/sh
[ "$1" = sandbox ] && {{ ! cat {notes}/complaint; exit; }}
cat > {notes}/input
if grep -q '^Review a change' {notes}/input; then seat=reviewer; else seat=solver; fi
{{ pwd; echo "$@"; cat {notes}/input; }} >> {notes}/$seat.asked
[ $seat = solver ] && {edit}
cat {notes}/$seat.says
echo 'its last words' >&2
exit {status}
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    programs, notes = tmp_path / "programs/bin", tmp_path / "notes"
    programs.mkdir(parents=True)
    notes.mkdir()
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")

    def install(name, solver=(), reviewer=(), edit="echo open > sign.txt", status=0):
        (notes / "solver.says").write_text(lines(solver))
        (notes / "reviewer.says").write_text(lines(reviewer))
        (programs / name).write_text(STAND_IN.format(notes=notes, edit=edit, status=status))
        (programs / name).chmod(0o755)
        return notes

    return install


def solve(sign, agent, **settings):
    settings = {"tester": False, **(settings or {"reviewer_cmd": CONTENT})}
    return arena.run(TASK, path=sign.path, checks=[CHECK], agent=agent, **settings)


@pytest.mark.parametrize("name", FORMATS)
def test_a_preset_solves_and_reviews(name, sign, stand_in):
    review = f"Here it is:\n```json\n{json.dumps({'findings': [REMARK]})}\n```"
    notes = stand_in(name, FORMATS[name]("A private thought."), FORMATS[name](review))

    result = solve(sign, f"{name} --model 'x; y'", reviewer_agent=name)

    assert (result.status, result.proof) == ("approved", "fixed")
    assert [finding.title for finding in result.findings] == ["Say when"]
    assert (result.usage.calls, result.usage.tokens) == (2, 2100)
    assert result.usage.cost == (0.5 if name == "claude" else None)
    assert "A private thought." in Path(result.whiteboard).read_text()
    solver, reviewer = ((notes / f"{seat}.asked").read_text() for seat in ("solver", "reviewer"))
    assert TASK in solver and "--model x; y\n" in solver
    assert TASK in reviewer and "-closed\n+open" in reviewer and "private thought" not in reviewer
    assert reviewer.startswith(f"{sign.path}\n")
    assert sign.read("sign.txt") == "closed\n"


@pytest.mark.parametrize("name", FORMATS)
def test_an_api_failure_is_no_verdict_though_the_program_exits_well(name, sign, stand_in):
    failed = FORMATS[name]('{"findings": []}', failure="401 bad key")
    stand_in(name, failed, failed, edit=":")

    solved = solve(sign, name)
    reviewed = arena.verify(path=sign.write(MENDED).path, checks=[CHECK], reviewer_agent=name)

    assert (solved.status, solved.reason, solved.usage.calls) == ("error", "provider", 1)
    assert (reviewed.status, reviewed.reason) == ("error", "reviewer")
    assert "401 bad key" in solved.message and "401 bad key" in reviewed.message


def test_a_program_that_dies_is_paid_for_and_the_run_resumes(sign, stand_in):
    stand_in("claude", claude("Half way.")[:-1], status=55)
    result = solve(sign, "claude")
    assert (result.reason, result.usage.input_tokens) == ("provider", 1000)
    assert "status 55" in result.message

    stand_in("claude", claude("Done."))
    resumed = sign.arena("resume", "last", "--json").json
    assert (resumed["status"], resumed["usage"]["input_tokens"]) == ("approved", 2000)


def test_an_agents_tokens_count_against_the_budget(sign, stand_in):
    notes = stand_in("codex", FORMATS["codex"]("Done."), edit="echo shut > sign.txt")
    result = solve(sign, "codex", reviewer_cmd=CONTENT, max_tokens=200)
    assert (result.status, result.reason) == ("rejected", "budget")
    assert (notes / "solver.asked").read_text().count("exec --json") == 1


def test_a_sandbox_that_cannot_start_is_found_out_before_anything_is_spent(sign, stand_in):
    notes = stand_in("codex", FORMATS["codex"]("Done."))
    (notes / "complaint").write_text("bwrap: setting up uid map: Operation not permitted")
    result = solve(sign, "codex", reviewer_cmd=CONTENT, sandbox=False)
    assert (result.reason, result.usage.calls) == ("environment", 0)
    assert "Drop --no-sandbox" in result.message
    assert solve(sign, "codex").status == "approved"


def test_a_denied_command_is_in_the_result(sign, stand_in):
    *events, result = claude("I could not.")
    denials = [{"tool_name": "Bash", "tool_input": {"command": "git mv a b"}}]
    stand_in("claude", [*events, {**result, "permission_denials": denials}], edit=":")
    assert "denied Bash git mv a b" in solve(sign, "claude").message


def test_a_failure_names_the_setting_and_the_run_resumes_with_it(sign, stand_in, home, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "made-up-1234")
    stand_in("claude", claude("Done."), edit='{ : "${SHOP_TOKEN:?}"; echo open > sign.txt; }')
    assert 'agent_env = ["SHOP_TOKEN"]' in solve(sign, "claude").message

    (home / "arena.toml").write_text('agent_env = ["SHOP_TOKEN"]')
    assert sign.arena("resume", "last", "--json").json["status"] == "approved"


def test_a_reviewer_that_only_chats_approves_nothing(sign, stand_in):
    stand_in("claude", reviewer=claude("Looks good to me!"))
    result = arena.verify(path=sign.write(MENDED).path, checks=[CHECK], reviewer_agent="claude")
    assert (result.status, result.reason, result.usage.calls) == ("error", "reviewer", 3)
    assert "--reviewer-agent" in result.message


def test_an_unknown_name_is_refused_before_a_run_exists(sign):
    done = sign.arena("run", TASK, "--agent", "cursor", "--reviewer-cmd", CONTENT)
    assert done.status == 2
    assert "claude, codex, gemini or acp:COMMAND" in done.err
    assert not (sign.path / ".arena/runs").exists()


def test_screenshots_are_put_where_a_reviewer_can_read_them(tmp_path):
    (shot := tmp_path / "page.png").write_bytes(b"picture")
    (checkout := tmp_path / "checkout").mkdir()
    desk = SimpleNamespace(path=checkout, checkout=SimpleNamespace(inside=Path("/project")))
    picture = Artifact("page", str(shot))

    [moved] = at_hand([picture], desk)

    assert (checkout / Path(moved.path).relative_to("/project")).read_bytes() == b"picture"
