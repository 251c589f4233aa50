"""What a reviewer's word is worth."""

import pytest

import arena
from tests.support.cast import FIX, QUICK, Critic, Writer, company, run, seats, via
from tests.support.project import FIXED, TASK
from tests.support.scripted import Scripted, call, calls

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
    "probe is no command": ({**HERE, "probe": "no-such-program stats.py"}, "opinion"),
    "probe is no shell": ({**HERE, "probe": "if ("}, "opinion"),
    "probe is no Python": ({**HERE, "probe": python("import stats; assert (")}, "opinion"),
    "probe forgets an import": ({**HERE, "probe": python("import stats; median([])")}, "opinion"),
    "probe invents a name": ({**HERE, "probe": python("from stats import centre")}, "opinion"),
    "probe reaches nothing": ({**HERE, "probe": python("assert 1 == 2")}, "opinion"),
    "probe is false": ({**HERE, "probe": "exit 1"}, "opinion"),
    "probe misses a function": ({**HERE, "probe": python("from stats import mode")}, "opinion"),
    "probe misses a file": ({**HERE, "probe": "test -f NOTES.md"}, "opinion"),
    "no second source": ({**HERE, "probe": EMPTY, "expected": "0"}, "opinion"),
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
    assert result.reason == "findings"
    assert next(f for f in result.findings if f.title == "located").line == 2


@pytest.mark.parametrize(
    "finding",
    [{**HERE, "probe": EMPTY}, {**HERE, "severity": "P1", "probe": "no-such-program"}, HERE],
    ids=["failing probe", "broken probe", "no probe"],
)
def test_a_solvers_own_test_does_not_disarm_its_reviewer(green, finding):
    test = "import stats, unittest\nclass M(unittest.TestCase):\n    def test(s): stats.mode\n"
    solver = Writer({"stats.py": f"{FIXED}mode = max\n", "test_mode.py": test})
    result = run(green, solver, Critic([finding]), "Add mode() to stats.py.")
    assert (result.proof, result.proof_by) == ("fixed", "solver")
    assert (result.status, result.reason, result.rounds) == ("rejected", "needs_user", 2)


def test_a_comment_is_not_a_feature(green):
    task = "Add a mode() function to stats.py."
    critic = Critic([{"quote": "Add a mode() function", "title": "mode() is missing"}])
    result = run(green, Writer({"stats.py": f"{FIXED}# mode\n"}), critic, task, max_rounds=2)
    assert (result.status, result.proof, result.score) == ("rejected", "held", 100)


def test_a_confirmed_probe_reaches_the_solver_whole_and_runs_until_it_passes(red):
    probe = "python - <<'END'\nfrom stats import median\nif 1:\n    median(['a'])\nEND"
    mended = FIXED.replace(
        "    return",
        "    if len(values) % 2:\n        return ordered[len(ordered) // 2]\n    return",
    )
    solver = Writer(FIX, {"stats.py": f"{FIXED}# mended\n"}, {"stats.py": mended})
    critic = Critic([{**HERE, "probe": probe}], [])
    result = run(red, solver, critic, ASKED)
    assert (result.status, result.rounds) == ("approved", 3)
    assert probe in solver.briefs[2].text
    assert [finding.standing for finding in critic.dossiers[1].earlier] == ["confirmed"]


def test_an_opinion_lapses_when_the_review_of_a_changed_tree_no_longer_gives_it(red):
    solver = Writer(FIX, {"stats.py": f"{FIXED}# mended\n"})
    result = run(red, solver, Critic([HERE], []))
    assert (result.status, result.rounds, result.proof_by) == ("approved", 2, "user")


def verified(repo, **script):
    repo.write(FIX)
    with Scripted(company(**script)) as server:
        flags = {**via(server), "reviewers": ["reality-checker"]}
        return arena.verify(path=repo.path, task=TASK, checks=[QUICK], **flags), server


def reviewing(**fields):
    return {"findings": [{**HERE, "severity": "P1", "title": "Empty", **fields}]}


@pytest.mark.parametrize(("agrees", "asked"), [(True, []), (False, ["referee"])])
def test_a_call_that_sees_only_the_task_is_a_second_source(red, agrees, asked):
    result, server = verified(red, reviewer=reviewing(probe=EMPTY), oracle={"must_pass": agrees})
    assert (result.reason, seats(server)) == ("findings", ["reviewer", "oracle", *asked])
    assert "sorted" not in server.requests[1].text and EMPTY in server.requests[1].text


@pytest.mark.parametrize(
    ("ruling", "reason", "standing"),
    [
        ("upheld", "findings", "confirmed"),
        ("dismissed", "converged", "refuted"),
        ("unsettled", "needs_user", "opinion"),
        ("broken", "findings", "opinion"),
    ],
)
def test_a_grave_opinion_goes_to_the_referee(red, ruling, reason, standing):
    result, _ = verified(red, reviewer=reviewing(), referee={"ruling": ruling, "reason": "Ran it"})
    assert (result.reason, result.findings[0].standing) == (reason, standing)


def test_a_reviewer_runs_the_candidate_and_the_base(red):
    show = python("from stats import median; print(median([1, 2]))")

    def reviewer(text):
        both = calls(("run", {"command": show}), ("run_on_base", {"command": show}))
        return call("report", findings=[]) if "Exit status" in text else both

    result, server = verified(red, reviewer=reviewer)
    assert result.status == "approved"
    assert server.requests[-1].text.endswith("Exit status 0\n1.5\n\nExit status 0\n2\n")


def test_the_solver_never_hears_of_a_finding_that_the_referee_dismissed(red):
    solver, dismissed = Writer(FIX), {"ruling": "dismissed", "reason": "The base does it too."}
    with Scripted(company(referee=dismissed)) as server:
        flags = {"referee_model": "openai:referee", "base_url": server.url}
        result = run(red, solver, Critic([HERE]), **flags)
    assert (result.status, len(solver.briefs)) == ("approved", 1)


class Objector(Writer):
    def solve(self, brief, desk):
        super().solve(brief, desk)
        objections = (arena.Dispute(f.id, "The task asks for it.") for f in brief.findings)
        return arena.Attempt(disputes=tuple(objections))


OLD_BEHAVIOUR = {**HERE, "probe": python("from stats import median; assert median([1, 2]) == 2")}


@pytest.mark.parametrize(("ruling", "reason"), [("dismissed", "converged"), ("upheld", "stuck")])
def test_a_finding_is_disputed_once_and_the_referee_decides(red, ruling, reason):
    with Scripted(company(referee={"ruling": ruling, "reason": "Ran it"})) as server:
        flags = {"referee_model": "openai:referee", "base_url": server.url}
        result = run(red, Objector(FIX), Critic([OLD_BEHAVIOUR]), **flags)
    assert (result.reason, seats(server)) == (reason, ["referee"])
    assert "The task asks for it." in server.requests[0].text


def test_with_no_referee_a_dispute_is_a_question(red):
    result = run(red, Objector(FIX), Critic([OLD_BEHAVIOUR]))
    assert (result.reason, result.rounds) == ("needs_user", 2)
    assert [question.id for question in result.questions] == [result.findings[0].id]


@pytest.mark.parametrize(("title", "score"), [("Sorts needlessly", 10), ("No docstring", 20)])
def test_one_fault_from_two_reviewers_counts_once(green, title, score):
    green.write({"stats.py": f"{FIXED}\n\ndef top(xs):\n    return sorted(xs)[-1]\n"})
    said = [("ordered = sorted", "It sorts needlessly"), ("sorted(xs)[-1]", title)]
    script = [reviewing(severity="P3", quote=quote, title=words) for quote, words in said]
    with Scripted(script) as server:
        flags = {**via(server), "reviewers": ["reality-checker", "functional-reviewer"]}
        result = arena.verify(path=green.path, checks=[QUICK], strict_review=True, **flags)
    assert result.score == score


def test_a_confirming_round_asks_in_other_words(red):
    critic = Critic()
    assert run(red, Writer(FIX), critic, clean_rounds=2).status == "approved"
    assert critic.dossiers[0].checklist != critic.dossiers[1].checklist


def test_a_file_that_code_opens_by_a_name_that_it_builds_is_checked(repo):
    source = "def text(code):\n    return open(f'messages/{code}.txt').read()\n"
    test = "from app import text\ndef test():\n    assert text('en') == 'Hi'\n"
    repo.commit({"app.py": source, "test_app.py": test, "messages/en.txt": "Hi"})
    repo.write({"messages/en.txt": "Broken"})
    assert arena.verify(path=repo.path).reason == "checks_failed"


def test_edits_to_old_tests_share_a_conversation_and_are_ruled_one_by_one(repo):
    test = (
        "from app import *\ndef test_a():\n    assert A == {}\ndef test_b():\n    assert B == {}\n"
    )
    repo.commit({"app.py": "A, B = 30, 5\n", "test_app.py": test.format(30, 5)})
    repo.write({"app.py": "A, B = 60, 7\n", "test_app.py": test.format(60, 7)})
    allowed = {"number": 1, "ruling": "dismissed", "reason": "Asked for."}
    refused = {"number": 2, "ruling": "upheld", "reason": "B was to stay."}
    with Scripted([{"rulings": [allowed]}, {"rulings": [allowed, refused]}]) as server:
        flags = {"referee_model": "openai:referee", "base_url": server.url}
        result = arena.verify(path=repo.path, task="Make A 60.", **flags)
    assert "lack the number 2" in server.requests[1].text and len(server.requests) == 2
    (question,) = result.questions
    assert all(words in question.text for words in ("B == 5", "B == 7", "B was to stay."))
    assert result.changed_tests == ("test_app.py::test_a", "test_app.py::test_b")
