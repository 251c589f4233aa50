"""Tests that were written from the task and the base, by someone who never saw the patch."""

import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arena
from arena.agents.judging.tester import parse_requirements
from arena.engine.storage.run_store import RunStore
from arena.journal.views.run_state import RunState
from tests.support.cast import NO_FINDINGS, QUICK, Critic, Writer, company, run, seats, via, writing
from tests.support.project import FIXED
from tests.support.scripted import Scripted, call, calls

TASK = "Add a spread() function to stats.py. spread([]) must be 0."
HALF = {"stats.py": f"{FIXED}\n\ndef spread(xs):\n    return max(xs) - min(xs)\n"}
WHOLE = {"stats.py": HALF["stats.py"].replace("(xs) - min(xs)", "(xs) - min(xs) if xs else 0")}
FILES = {
    "test_blind_range.py": "import stats\nassert stats.spread([4, 1, 9]) == 8\n",
    "test_blind_empty.py": "import stats\nSECRET = 1\nassert stats.spread([]) == 0\n",
    "test_blind_pin.py": "import stats\nassert stats.median([1, 2]) == 1.5\n",
    "test_blind_guess.py": "import stats\nassert stats.spread(5) == 0\n",
}


def row(name, quote=None):
    return {"text": f"The {name} case", "quote": quote, "command": f"python test_blind_{name}.py"}


ROWS = [
    row("range", "Add a spread() function"),
    row("empty", "`spread([])` must be 0"),
    row("pin"),
    row("guess", "A number is allowed"),
    {"text": "It is quick", "quote": None, "command": None},
]


def command(rows=ROWS, files=FILES, first="true"):
    said = shlex.quote(json.dumps({"requirements": rows}))
    return f"{first} && {{ {writing(files)}; printf %s {said}; }}"


def states(result):
    return [requirement.state for requirement in result.requirements]


def test_the_solver_hears_the_failed_requirement_and_never_sees_the_files(green):
    solver = Writer(HALF, WHOLE)
    # The throwaway fix must reach no candidate.
    tester = command(files={**FILES, **WHOLE}, first="grep -q 'must be 0' && ! grep spread *.py")
    result = run(green, solver, Critic(), TASK, tester_cmd=tester)
    assert (result.status, result.rounds) == ("approved", 2)
    assert (result.proof, result.proof_by) == ("fixed", "tester")
    assert states(result) == ["proven", "proven", "kept", "failed", "untested"]
    told = solver.briefs[1].text
    assert "The empty case" in told and "ValueError" in told and "guess" not in told
    assert "SECRET" not in told and not set(FILES) & set(solver.saw[1])
    assert "The empty case" in Path(result.whiteboard).read_text().partition("## 1.")[0]
    assert "The empty case" in Path(result.receipt).read_text()
    assert green.arena("apply", "last", "--with-tests").status == 0
    kept = {file.name for file in green.path.glob("test_blind*")}
    assert kept == set(FILES) - {"test_blind_guess.py"}


def verify(repo, change, **flags):
    repo.write(change)
    return arena.verify(path=repo.path, task=TASK, checks=[QUICK], **flags)


def test_behaviour_that_worked_must_stay_and_a_hang_is_a_failure(green):
    hanging = {"stats.py": f"{FIXED}\n\ndef spread(xs):\n    while True:\n        pass\n"}
    pin = {"test_blind_pin.py": "import stats\ngetattr(stats, 'spread', len)([])\n"}
    result = verify(green, hanging, tester_cmd=command([row("pin")], pin), check_timeout=4)
    assert (result.reason, states(result)) == ("findings", ["failed"])


def test_with_nothing_tested_the_user_is_asked(green):
    result = verify(green, WHOLE, tester_cmd=command(ROWS[-1:]))
    assert (result.reason, result.proof_by) == ("needs_user", None)
    assert arena.answer(result.run, "yes", path=green.path).status == "approved"


def test_a_tester_that_gives_no_answer_approves_nothing(green):
    result = verify(green, WHOLE, tester_cmd="echo Looks fine")
    assert (result.status, result.reason) == ("error", "reviewer")


def test_one_tester_serves_every_attempt(green):
    flags = {"solver_cmd": writing(WHOLE), "reviewer_cmd": NO_FINDINGS, "attempts": 2}
    result = arena.run(TASK, path=green.path, checks=[QUICK], tester_cmd=command(), **flags)
    logs = (Path(result.whiteboard).parent / "logs").glob("tester-*")
    assert (result.status, len(list(logs))) == ("approved", 1)


def model_tester(text):
    files = {**FILES, "fix_helper.py": "throwaway"}
    writes = (("write", {"path": path, "content": content}) for path, content in files.items())
    return call("report", requirements=ROWS[:2]) if "Saved" in text else calls(*writes)


@pytest.mark.parametrize(
    ("ruling", "reason", "state"),
    [("upheld", "findings", "failed"), ("broken", "converged", "untested")],
)
def test_a_capable_reviewer_brings_a_tester_whose_finding_goes_to_the_referee(
    green, ruling, reason, state
):
    script = company(tester=model_tester, referee={"ruling": ruling, "reason": "Ran it"})
    with Scripted(script) as server:
        result = verify(green, HALF, **via(server) | {"tester": None})
    assert (result.reason, states(result)) == (reason, ["proven", state])
    assert seats(server)[:3] == ["tester", "tester", "referee"]
    assert not any("min(xs)" in request.text for request in server.requests[:2])


def test_verifying_the_same_task_again_pays_no_second_tester(green):
    with Scripted(company(tester=model_tester)) as server:
        results = [verify(green, c, **via(server) | {"tester": None}) for c in (HALF, WHOLE)]
    assert [result.status for result in results] == ["rejected", "approved"]
    assert seats(server).count("tester") == 2


@pytest.mark.parametrize(("change", "testers"), [(HALF, 2), ({"NOTES.md": "Soon.\n"}, 0)])
def test_a_change_to_code_is_tested_though_the_task_read_as_writing(green, change, testers):
    task = f"Write a short blog post for our readers. {TASK.partition('. ')[2]}"
    with Scripted(company(tester=model_tester)) as server:
        given = via(server) | {"tester": None, "max_rounds": 1}
        result = arena.run(task, path=green.path, solver=Writer(change), **given)
    assert green.arena("classify", task, "--json").json["kind"] == "writing"
    assert seats(server).count("tester") == testers
    assert result.status == ("rejected" if testers else "approved")
    with RunStore.open(green.path) as store:
        team = RunState(store.journal.events(result.run)).staff["main"].members
    assert ("tester" in [member.seat for member in team]) == bool(testers)


def test_there_is_no_tester_by_default_for_a_document(green):
    with Scripted(company()) as server:
        result = verify(green, {"NOTES.md": "Soon.\n"}, **via(server) | {"tester": None})
    assert result.status == "approved" and "tester" not in seats(server)


@given(
    st.lists(st.text('a中{"', min_size=1), max_size=3, unique=True), st.text("a}{ \n"), st.data()
)
def test_requirements_are_read_whole_or_not_at_all(texts, chatter, data):
    said = json.dumps({"requirements": [{"text": text, "quote": None} for text in texts]})
    assert [test.text for test in parse_requirements(chatter + said + chatter)] == texts
    with pytest.raises(ValueError):
        parse_requirements(said[: data.draw(st.integers(0, len(said) - 1))])


def test_a_follow_up_must_keep_the_requirements_that_its_run_met(green):
    first = command(ROWS[1:2], {"test_blind_empty.py": FILES["test_blind_empty.py"]})
    flags = {"solver_cmd": writing(WHOLE), "reviewer_cmd": NO_FINDINGS, "tester_cmd": first}
    assert arena.run(TASK, path=green.path, checks=[QUICK], **flags).status == "approved"
    later = command(ROWS[2:3], {"test_blind_pin.py": FILES["test_blind_pin.py"]})
    seats = ("--solver-cmd", writing(HALF), "--tester-cmd", later, "--max-rounds", 1)
    done = green.arena("run", "Shorten spread().", "--continue", "last", *seats, "--json")
    assert [row["state"] for row in done.json["requirements"]] == ["failed", "kept"]
