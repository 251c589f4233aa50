"""What a reviewer's word is worth."""

import pytest

import arena
from tests.support.cast import FIX, QUICK, Critic, Writer, company, run, seats, via
from tests.support.project import FIXED, TASK
from tests.support.scripted import Scripted

HERE = {"file": "stats.py", "quote": "ordered = sorted(values)"}
EMPTY = "python -c 'from stats import median; assert median([]) == 0'"
ASKED = f"{TASK} median([]) must be 0. Add mode() too, and NOTES.md."


def python(code):
    return f"python -c '{code}'"


CASES = {
    "invented quote": ({"file": "stats.py", "quote": "return 42"}, "dropped"),
    "no quote": ({"file": "stats.py"}, "dropped"),
    "quote from another file": ({**HERE, "file": "test_stats.py"}, "dropped"),
    "located": (HERE, "opinion"),
    "located as in a diff": ({"file": "b/stats.py", "quote": "+ ordered  = sorted("}, "opinion"),
    "removed line": ({"quote": "return ordered[len(ordered) // 2]"}, "opinion"),
    "missing": ({"quote": "Add mode() too"}, "opinion"),
    "probe passes": ({**HERE, "probe": python("import stats")}, "refuted"),
    "probe is no command": ({**HERE, "probe": "no-such-program stats.py"}, "refuted"),
    "probe is no shell": ({**HERE, "probe": "if ("}, "refuted"),
    "probe is no Python": ({**HERE, "probe": python("import stats; assert (")}, "refuted"),
    "probe forgets an import": ({**HERE, "probe": python("import stats; median([])")}, "refuted"),
    "probe invents a name": ({**HERE, "probe": python("from stats import centre")}, "refuted"),
    "probe reaches nothing": ({**HERE, "probe": python("assert 1 == 2")}, "refuted"),
    "probe is false": (
        {**HERE, "probe": "exit 1", "basis": "must be 0", "expected": "0"},
        "refuted",
    ),
    "probe misses a function": ({**HERE, "probe": python("from stats import mode")}, "opinion"),
    "probe misses a file": ({**HERE, "probe": "test -f NOTES.md"}, "opinion"),
    "no second source": ({**HERE, "probe": EMPTY, "expected": "0"}, "opinion"),
    "invented basis": ({**HERE, "probe": EMPTY, "expected": "0", "basis": "is 0"}, "opinion"),
    "basis lacks the value": ({**HERE, "probe": EMPTY, "expected": "0", "basis": TASK}, "opinion"),
    "basis holds the value": (
        {**HERE, "probe": EMPTY, "expected": "returns 0", "basis": "median([]) must be 0."},
        "confirmed",
    ),
    "probe passes on the base": (
        {**HERE, "probe": python('from stats import median; assert median(["a"]) == "a"')},
        "confirmed",
    ),
}


def test_each_finding_gets_the_standing_that_it_has_earned(red):
    given = [{**finding, "title": name} for name, (finding, _) in CASES.items()]
    red.write(FIX)
    result = arena.verify(path=red.path, task=ASKED, checks=[QUICK], reviewer=Critic(given))
    standings = {finding.title: finding.standing for finding in result.findings}
    assert standings == {name: standing for name, (_, standing) in CASES.items()}
    assert (result.reason, result.score) == ("findings", 200)
    assert next(f for f in result.findings if f.title == "located").line == 2


def test_a_wrong_probe_leaves_correct_code_alone(red):
    probe = python("from stats import median; assert median([1, 1]) == 3")
    solver = Writer(FIX)
    result = run(red, solver, Critic([{**HERE, "probe": probe, "expected": "3"}]))
    assert (result.status, result.score, len(solver.briefs)) == ("approved", 0, 1)


def test_a_comment_is_not_a_feature(green):
    task = "Add a mode() function to stats.py."
    critic = Critic([{"quote": "Add a mode() function", "title": "mode() is missing"}])
    result = run(green, Writer({"stats.py": f"{FIXED}# mode\n"}), critic, task, max_rounds=2)
    assert (result.status, result.proof, result.score) == ("rejected", "held", 100)


def test_a_confirmed_probe_runs_until_it_passes_though_the_reviewer_forgets_it(red):
    finding = {**HERE, "probe": EMPTY, "expected": "0", "basis": "median([]) must be 0"}
    mended = FIXED.replace("sorted(values)", "sorted(values) or [0]")
    solver = Writer(FIX, {"stats.py": f"{FIXED}# mended\n"}, {"stats.py": mended})
    result = run(red, solver, Critic([finding], []), ASKED)
    assert (result.status, result.rounds) == ("approved", 3)
    assert "median([]) == 0" in solver.briefs[2].text


@pytest.mark.parametrize(("predicted", "standing"), [("0", "confirmed"), ("None", "opinion")])
def test_a_call_that_sees_only_the_task_is_a_second_source(red, predicted, standing):
    finding = {**HERE, "severity": "P1", "title": "Empty", "probe": EMPTY, "expected": "0"}
    red.write(FIX)
    script = company(reviewer={"findings": [finding]}, oracle={"value": predicted})
    with Scripted(script) as server:
        result = arena.verify(path=red.path, task=TASK, checks=[QUICK], **via(server))
    assert (result.findings[0].standing, seats(server)) == (standing, ["reviewer", "oracle"])
    assert "sorted" not in server.requests[1].text and "== 0" not in server.requests[1].text
