"""What only the user can decide pauses the run, and an answer lets it go on."""

from collections import Counter

import pytest

import arena
from arena.agents.external.command import attempt_from
from arena.engine.storage.run_store import RunStore
from tests.support.cast import (
    FIX,
    NO_FINDINGS,
    QUICK,
    Critic,
    Writer,
    company,
    run,
    saying,
    via,
    writing,
)
from tests.support.project import FIXED, TASK
from tests.support.scripted import Scripted, call

DOUBT = {"severity": "P1", "title": "May sort twice", "quote": "ordered = sorted(values)"}


def steps(repo, name):
    with RunStore.open(repo.path) as store:
        events = store.journal.events(name)
    return Counter(e.kind for e in events if e.kind in ("proposed", "examined", "reviewed"))


def test_a_yes_lets_the_work_through_and_repeats_no_step(red):
    seats = ("--solver-cmd", writing(FIX), "--reviewer-cmd", saying(DOUBT))
    done = red.arena("run", TASK, "--check", QUICK, *seats)
    assert done.status == 1 and "NEEDS YOU" in done.out and "arena answer" in done.out
    asked = red.arena("show", "last", "--json").json
    before = steps(red, asked["run"])
    assert red.arena("apply", "last").status == 1
    assert red.arena("answer", "last", "yes", env={"ARENA_ROUND": "1"}).status == 2
    assert asked["questions"][0]["id"] in red.arena("answer", "last", "yes", "--question", "F0").err
    answered = red.arena("answer", "last", "yes", "--json", "--apply")
    assert (answered.status, answered.json["questions"], red.read("stats.py")) == (0, [], FIXED)
    assert steps(red, asked["run"]) == before
    assert red.arena("answer", "last", "no").status == 2
    assert red.arena("audit").status == 0


def test_the_same_question_has_the_same_id_and_can_be_answered_beforehand(red):
    (question,) = run(red, Writer(FIX), Critic([DOUBT])).questions
    assert run(red, Writer(FIX), Critic([DOUBT]), waive=[question.id]).status == "approved"


@pytest.mark.parametrize("words", ["no", "不行", "Use statistics.median instead."])
def test_any_other_answer_sends_the_work_back(red, words):
    solver, critic = Writer(FIX, FIX, {"stats.py": f"{FIXED}# again\n"}), Critic([DOUBT], [])
    seats = {"path": red.path, "solver": solver, "reviewer": critic}
    result = arena.answer(run(red, solver, critic).run, words, **seats)
    assert (result.status, result.rounds, len(solver.briefs)) == ("approved", 3, 3)
    assert words in solver.briefs[2].task.text and words in critic.dossiers[1].task.text


def test_a_no_holds_while_the_tree_stays_the_same(red):
    seats = {"solver": Writer(FIX), "reviewer": Critic([DOUBT])}
    result = arena.answer(run(red, **seats).run, "no", path=red.path, **seats)
    assert (result.status, result.questions) == ("rejected", ())


def test_questions_can_be_answered_one_at_a_time(red):
    other = {**DOUBT, "title": "Too slow", "quote": "def median"}
    seats = {"solver": Writer(FIX), "reviewer": Critic([DOUBT, other])}
    first, second = (result := run(red, **seats)).questions
    result = arena.answer(result.run, "yes", question=first.id, path=red.path, **seats)
    assert result.questions == (second,)
    assert arena.answer(result.run, "Yes.", path=red.path, **seats).status == "approved"


def test_an_outside_solver_can_ask_before_it_works(red):
    solver = f"if grep -q 'Round down'; then {writing(FIX)}; echo Done; else echo 'ASK: Mean?'; fi"
    flags = {"solver_cmd": solver, "reviewer_cmd": NO_FINDINGS}
    asked = arena.run(TASK, path=red.path, checks=[QUICK], **flags)
    assert (asked.reason, asked.rounds, asked.questions[0].text) == ("needs_user", 1, "Mean?")
    result = arena.answer(asked.run, "Round down? Never.", path=red.path)
    assert (result.status, result.summary) == ("approved", "Done")


def test_the_built_in_solver_can_ask_about_work_that_it_has_done(red):
    def solver(text):
        write = call("write", path="stats.py", content=FIXED)
        return call("ask", question="May it return a float?") if "Saved" in text else write

    with Scripted(company(solver=solver)) as server:
        asked = arena.run(TASK, path=red.path, checks=[QUICK], **via(server))
        assert asked.questions[0].text == "May it return a float?"
        assert arena.answer(asked.run, "yes", path=red.path).status == "approved"


def test_a_solvers_last_lines_are_read():
    said = "I assumed UTC.\n\n**DISPUTE [F12ab34]:** It is asked for.\nASK: Keep the old name?\n"
    dispute = arena.Dispute("F12ab34", "It is asked for.")
    expected = arena.Attempt("I assumed UTC.", question="Keep the old name?", disputes=(dispute,))
    assert attempt_from(said) == expected
    assert attempt_from("ASK: is how I could ask.\nBut it is done.").question == ""


def test_a_run_that_met_its_budget_goes_on_with_a_higher_one(red):
    with Scripted(company()) as server:
        first = red.arena(
            "run", TASK, "--check", QUICK, *server.flags, "--max-tokens", 1900, "--json"
        )
        paid = len(server.requests)
        assert (first.status, first.json["reason"]) == (1, "budget") and paid
        done = red.arena("resume", "last", "--max-tokens", 100_000, "--json")
    assert (done.status, done.json["usage"]["calls"]) == (0, len(server.requests))
