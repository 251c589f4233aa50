"""The architecture comes first, the plan is made from it, and nobody reviews a tree twice."""

from collections import Counter
from pathlib import Path

import pytest

import arena
from tests.engine.test_tiers import by_goal, part
from tests.support.cast import FIX, QUICK, Critic, Writer, company, run, seat, seats, via
from tests.support.project import FIXED, TASK
from tests.support.scripted import Scripted, call, text_of

CENTS = "Decimal or integer cents? Integer cents.\n"
DESIGNED = {"ARCHITECTURE.md": CENTS}
SOLVER = by_goal({"Write ARCHITECTURE.md": DESIGNED}, FIX)


def build(repo, script, **settings):
    with Scripted(script) as server:
        settings = {"checks": [QUICK], "phases": True, **via(server), **settings}
        return arena.run(TASK, path=repo.path, **settings), server


def asked(server, name):
    return [request.text for request in server.requests if seat(request.body) == name]


def test_a_small_program_is_planned_from_its_architecture_in_few_calls(red):
    result, server = build(red, company(solver=SOLVER, planner={"subtasks": [part("a")]}))
    assert (result.status, result.proof) == ("approved", "fixed")
    design, building = ["solver", "solver", "reviewer"], ["planner", "solver", "solver"]
    assert seats(server) == design + building + ["reviewer"]
    assert CENTS in asked(server, "planner")[0] and CENTS in asked(server, "solver")[2]
    duties = ("ARCHITECTURE.md chose", "No error is swallowed", "Untrusted input", "no dead code")
    assert all(duty in asked(server, "reviewer")[1] for duty in duties)


def test_a_reviewer_that_approved_a_tree_is_not_asked_about_it_in_the_next_phase(red):
    critic = Critic()
    result = run(red, Writer(DESIGNED, FIX), critic, phases=True)
    hardening, polish = (str(dossier.checklist) for dossier in critic.dossiers[2:])
    assert "Untrusted input" in hardening and "No error is swallowed" not in hardening
    assert "no dead code" in polish and "Every demand of the task" not in polish
    assert Path(result.receipt).read_text().count('"reviewer ') == 3


def test_a_planner_that_chooses_phases_plans_again_after_the_architect(red):
    def planner(said):
        return {"subtasks": [part("cents" if CENTS in said else "decimal")], "phases": True}

    result, server = build(
        red, company(solver=SOLVER, planner=planner), phases=False, tier="complex"
    )
    solved = "".join(asked(server, "solver"))
    assert result.status == "approved" and "GOAL-cents" in solved and "GOAL-decimal" not in solved


def test_a_large_change_has_its_reviewers_side_by_side(red):
    large = {**FIX, "table.txt": "row\n" * 1100}
    solver = by_goal({"Write ARCHITECTURE.md": DESIGNED}, large)
    result, server = build(red, company(solver=solver, planner={"subtasks": [part("a")]}))
    hardening = [said for said in asked(server, "reviewer") if "Harden the work" in said]
    assert result.status == "approved" and len(hardening) > 1
    assert not any("You review logic" in said for said in hardening)


def test_what_polish_changes_is_seen_by_the_chief_reviewer(red):
    solver = Writer(DESIGNED, FIX, {"stats.py": f"{FIXED}# polished\n"})
    critic = Critic([], [], [], [{"severity": "P2", "quote": "def median"}], [])
    assert run(red, solver, critic, phases=True).status == "approved"
    chief = ["Every demand" in str(dossier.checklist) for dossier in critic.dossiers[3:]]
    assert chief == [False, True]


@pytest.mark.parametrize(
    ("document", "status"),
    [("Decimal.\n", "rejected"), ("", "rejected"), (f"{CENTS}\nAlso a lock.\n", "approved")],
)
def test_the_architecture_is_not_rewritten_to_fit_the_code(red, document, status):
    solver = Writer(DESIGNED, {**FIX, "ARCHITECTURE.md": document})
    result = run(red, solver, phases=True, max_rounds=2)
    assert result.status == status and CENTS in solver.briefs[-1].text
    assert ("was rewritten" in result.message) == (status == "rejected")


def test_a_question_is_asked_once_for_all_phases(red):
    tests = red.read("test_stats.py").replace("[5, 1, 3]), 3", "[3]), 3")
    solver, critic = Writer(DESIGNED, {**FIX, "test_stats.py": tests}), Critic()
    result = run(red, solver, critic, phases=True)
    assert result.reason == "needs_user"
    answered = arena.answer(result.run, "yes", path=red.path, solver=solver, reviewer=critic)
    assert answered.status == "approved"


def stubborn(plans):
    """Solvers give up on any goal that is called `bad`."""

    def planner(said):
        return {"subtasks": plans["sent back" in said]}

    files = by_goal({f"GOAL-{name}": {f"{name}.txt": name} for name in ("a", "c")}, FIX)
    usual = company(solver=files, planner=planner)

    def script(body):
        if seat(body) == "solver" and "## Task\nGOAL-bad" in text_of(body):
            return call("give_up", reason="There is no such module.")
        return usual(body)

    return script


def test_a_subtask_that_cannot_follow_the_plan_sends_it_back(red):
    first = [part("a"), part("bad", check="false"), part("c", after=["bad"])]
    second = [part("bad", goal="GOAL-fix"), part("c", after=["bad"])]
    result, server = build(red, stubborn([first, second]), phases=False, tier="complex", apply=True)
    assert result.status == "approved" and (red.read("a.txt"), red.read("c.txt")) == ("a\n", "c\n")
    assert "There is no such module." in asked(server, "planner")[1]
    begun = Counter(said.split("## Task\n")[1].split()[0] for said in asked(server, "solver"))
    assert begun == {"GOAL-a": 2, "GOAL-bad": 1, "GOAL-fix": 2, "GOAL-c": 2}


def test_a_plan_is_sent_back_only_once(red):
    plan = [part("bad")]
    result, server = build(red, stubborn([plan, plan]), phases=False, tier="complex")
    assert (result.status, seats(server).count("planner")) == ("approved", 2)
    assert "This part is unfinished: GOAL-bad" in asked(server, "solver")[-1]


def test_a_broken_figure_goes_back_to_the_architect(red):
    solver = Writer({"ARCHITECTURE.md": f"{CENTS}![parts](parts.svg)\n"}, DESIGNED, FIX)
    assert run(red, solver, phases=True).status == "approved"
    assert "parts.svg" in solver.briefs[1].findings[0].title


def test_a_later_solver_reads_the_amended_architecture_once(red):
    amended = {**FIX, "ARCHITECTURE.md": f"{CENTS}Also a lock.\n"}
    solver = Writer(DESIGNED, amended, {"stats.py": f"{FIXED}# hardened\n"})
    critic = Critic([], [], [{"quote": "def median"}], [])
    assert run(red, solver, critic, phases=True).status == "approved"
    assert solver.briefs[2].text.count("Also a lock.") == 1
