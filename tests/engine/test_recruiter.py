"""The run's model picks an imported role and its parts, or declines."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arena
from arena.agents.recruiter import Candidate, parse_choice
from tests.roles.samples import CRAFTS, added, role
from tests.support.cast import FIX, QUICK, Writer, company, run, seat, seats, via
from tests.support.scripted import Scripted

SLOW = "Fix median(): its slow SQL query does a sequential scan in Postgres and needs an index."
TUNER = role(
    "Database Tuner",
    "Speeds up slow SQL queries with indexes and query plans.",
    "## Rules\n### Plans\nReplace a sequential scan in Postgres with an index.\n"
    "### Uploading\nSign in with the cookie file.",
)
ID = "crafts/database-tuner"


@pytest.fixture(autouse=True)
def crafts(tmp_path, home):
    added(tmp_path / "crafts", CRAFTS | {"engineering/database-tuner.md": TUNER})


def solve(repo, choice, task=SLOW, **options):
    with Scripted(company(recruiter=choice)) as server:
        result = arena.run(task, path=repo.path, checks=[QUICK], **via(server), **options)
    assert result.status == "approved"
    return server, next(r.body for r in server.requests if seat(r.body) == "solver")


def test_only_the_parts_that_were_picked_enter_the_prompt(red):
    server, solver = solve(red, {"hire": ID, "parts": [1]})
    prompt = solver["messages"][0]["content"]
    assert "Replace a sequential scan" in prompt and "cookie" not in prompt
    assert seats(server).count("recruiter") == 1


@pytest.mark.parametrize("choice", [{"hire": None}, {"hire": "crafts/nobody"}])
def test_a_model_that_declines_or_makes_no_sense_hires_nobody(red, choice):
    server, solver = solve(red, choice)
    assert "recruiter" in seats(server) and "Expertise" not in json.dumps(solver)


def test_with_nobody_to_list_no_call_is_made_and_with_no_model_nobody_is_hired(red):
    assert "recruiter" not in seats(solve(red, None, "Fix median().")[0])
    run(red, writer := Writer(FIX), task=SLOW)
    assert "Expertise" not in writer.briefs[0].role


def test_a_role_that_lists_another_programs_tools_can_work(red, tmp_path):
    tools = "tools: ['changes', 'codebase', 'edit/editFiles', 'runCommands', 'githubRepo']\n"
    added(tmp_path / "editor", {"mender.md": role("Mender", "Mends code", "Mend.", tools)})
    _, solver = solve(red, None, solver="mender")
    assert {"read", "edit", "run"} <= {tool["function"]["name"] for tool in solver["tools"]}


@given(st.sampled_from([None, "a", "b", 3]), st.lists(st.integers(-1, 4) | st.text(max_size=1)))
def test_any_choice_is_sent_back_or_names_parts_that_exist(hire, parts):
    with contextlib.suppress(ValueError):
        reply = json.dumps({"hire": hire, "parts": parts})
        hired = parse_choice([Candidate("a", "", ("x", "y"))], reply)
        assert hired.role in ("", "a") and set(hired.parts) <= {0, 1}
