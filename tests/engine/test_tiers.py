"""Routing, the simple tier, attempts, and plans."""

import threading
from pathlib import Path

import pytest

import arena
from arena.engine.routing.classifier import classify
from tests.support.cast import FIX, QUICK, company, seat, seats, via, wrong
from tests.support.project import TASK
from tests.support.scripted import Scripted, text

LOOKUP = "What is the capital of France?"


def part(name, **more):
    return {"id": name, "goal": f"GOAL-{name}", "files": [f"{name}.txt"], **more}


def by_goal(files, otherwise=None):
    """A solver that writes what the first matching words of its brief's task call for."""

    def solver(said):
        task = said.partition("## Task\n")[2].partition("\n\n## ")[0]
        return next((change for words, change in files.items() if words in task), otherwise or {})

    return solver


def test_a_lookup_costs_one_call_and_its_answer_goes_down_a_pipe(red):
    red.write({"notes.txt": "巴黎是法国的首都。".encode("utf-16")})
    with Scripted(["Paris."]) as server:
        done = red.arena("run", "-", "--file", "notes.txt", *server.flags, stdin=LOOKUP)
    assert (done.status, done.out, len(server.requests)) == (0, "Paris.\n", 1)
    assert "巴黎是法国的首都" in server.requests[0].text
    shown = red.arena("show", "last", "--json").json
    assert (shown["status"], shown["tier"], shown["patch"]) == ("answered", "simple", None)
    assert not (red.path / ".arena/store.git").exists()


def test_a_bad_answer_is_retried_once(red):
    with Scripted([text("The capital is", cut_off=True), "Paris."]) as server:
        result = arena.run(LOOKUP, path=red.path, **via(server))
    assert (result.status, result.answer, result.usage.calls) == ("answered", "Paris.", 2)


def test_an_answer_that_fails_twice_goes_to_medium(red):
    with Scripted(company(answerer="", solver={"ANSWER.md": "Paris."})) as server:
        result = arena.run(LOOKUP, path=red.path, **via(server))
    assert (result.status, result.tier, result.answer) == ("approved", "medium", "Paris.")
    assert seats(server)[:3] == ["answerer", "answerer", "solver"]


@pytest.mark.parametrize(
    ("words", "tier"),
    [
        ([LOOKUP], "simple"),
        ([LOOKUP, "--check", QUICK], "medium"),
        ([LOOKUP, "--check", QUICK, "--tier", "simple"], "medium"),
        (["Fix the typo in README.md"], "medium"),
        ([TASK, "--phases"], "complex"),
    ],
)
def test_a_dry_run_shows_tier_team_checks_and_budget(red, words, tier):
    with Scripted(["never asked"]) as server:
        shown = red.arena("run", *words, *server.flags, "--dry-run", "--json").json
    assert (shown["tier"], shown["budget"]["rounds"], server.requests) == (tier, 8, [])
    assert bool(shown["checks"]) == (tier != "simple") and shown["team"][0]["why"]
    assert red.arena("list", "--json").json == []


def test_an_unsure_classifier_asks_its_role_unless_a_check_was_given(red):
    task = next(t for t in ("Draft a plan", "do the thing") if classify(t).confidence < 0.6)
    script = company(classifier={"tier": "simple", "kind": "lookup"}, answerer="First, do it.")
    with Scripted(script) as server:
        assert arena.run(task, path=red.path, **via(server)).status == "answered"
        assert arena.run(task, path=red.path, checks=[QUICK], **via(server)).tier == "medium"
    assert seats(server)[:3] == ["classifier", "answerer", "solver"]


def test_a_task_misjudged_as_simple_climbs_to_complex_and_keeps_its_work(repo):
    solver = by_goal({"GOAL-a": {"a.txt": "a"}, "GOAL-b": {"b.txt": "b"}}, {"draft.txt": "draft"})

    def reviewer(said):
        is_draft = "+draft" in said and "b.txt" not in said
        finding = {"severity": "P0", "title": "Unfinished", "quote": "capital of France"}
        return {"findings": [finding] if is_draft else []}

    plan = {"subtasks": [part("a"), part("b", after=["a"])]}
    with Scripted(company(answerer="", solver=solver, reviewer=reviewer, planner=plan)) as server:
        result = arena.run(LOOKUP, path=repo.path, apply=True, **via(server))
    assert (result.status, result.tier) == ("approved", "complex")
    assert [repo.read(f"{name}.txt") for name in ("draft", "a", "b")] == ["draft\n", "a\n", "b\n"]
    board = Path(result.whiteboard).read_text()
    assert "→ tier medium" in board and "→ role" in board and "→ tier complex" in board
    assert repo.arena("stats", "--json").json["escalations"]["tier: repeat"] == 1


def test_independent_subtasks_run_at_once_and_the_users_check_judges_the_whole(red):
    together = threading.Barrier(3, timeout=100)
    writes = by_goal({f"GOAL-{n}": {f"{n}.txt": n} for n in "abc"}, FIX)

    def script(body):
        if seat(body) == "solver" and "GOAL-" in str(body) and len(body["messages"]) == 2:
            together.wait()
        plan = {"subtasks": [part(n, check=f"test -f {n}.txt") for n in "abc"]}
        return company(solver=writes, planner=plan)(body)

    with Scripted(script) as server:
        settings = {"checks": [QUICK], "tier": "complex", "apply": True, **via(server)}
        result = arena.run(TASK, path=red.path, **settings)
    assert (result.status, result.proof, red.read("c.txt")) == ("approved", "fixed", "c\n")
    assert red.read("stats.py") == FIX["stats.py"]


def test_a_planners_check_must_pass_and_proves_nothing(green):
    plan = {"subtasks": [part("a", check="test -f a.txt")]}
    settings = {"path": green.path, "checks": [QUICK], "tier": "complex", "max_rounds": 1}
    with Scripted(company(solver={"a.txt": "a"}, planner=plan)) as server:
        assert arena.run(TASK, **settings, **via(server)).proof == "held"
        server.script = company(solver={"other.txt": "a"}, planner=plan)
        assert arena.run(TASK, **settings, **via(server)).reason == "checks_failed"


def test_a_bad_plan_is_sent_back_once_and_the_run_goes_on_as_medium(red):
    cycle = {"subtasks": [part("a", after=["b"]), part("b", after=["a"])]}
    with Scripted(company(planner=cycle)) as server:
        result = arena.run(TASK, path=red.path, checks=[QUICK], tier="complex", **via(server))
    assert (result.status, result.tier) == ("approved", "medium")
    assert seats(server).count("planner") == 2 and "cycle" in server.requests[1].text


def test_the_evidence_chooses_among_attempts_and_the_rest_are_cancelled(red):
    def script(body):
        by_warmth = {0.0: wrong(1), 0.7: FIX}
        solver = by_warmth.get(body["temperature"], text("never finishes", delay=600))
        return company(solver=solver)(body)

    with Scripted(script) as server:
        result = arena.run(TASK, path=red.path, checks=[QUICK], attempts=3, **via(server))
    assert result.status == "approved" and "try 1" not in Path(result.patch).read_text()
    assert "attempt-3" not in Path(result.receipt).read_text()


def test_a_test_runner_makes_a_task_one_for_the_coder(red):
    task = "闰年判断有误：整百年份要能被 400 整除才是闰年。"
    assert red.arena("run", task, "--check", QUICK, "--dry-run", "--json").json["kind"] == "code"


@pytest.mark.parametrize(
    ("task", "kind"),
    [
        ('parse_price("19.99") 得到 1998，应当得到 1999，并且对任何价格都要准确。', "code"),
        ("Write a blog post about parse_price()", "writing"),
    ],
)
def test_a_task_of_doubtful_kind_that_spells_out_code_goes_to_the_coder(red, task, kind):
    assert (
        red.arena("run", task, "--solver-cmd", "true", "--dry-run", "--json").json["kind"] == kind
    )
