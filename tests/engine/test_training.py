"""A rejection becomes a lesson, and the lesson holds."""

import csv
import io
from pathlib import Path

import pytest

import arena
from arena.engine.guidance import Guidance
from arena.engine.storage.run_store import RunStore
from arena.feedback import lesson_files, training
from arena.roles.blame import answerable
from arena.settings import Home
from tests.support.cast import (
    FIX,
    NO_FINDINGS,
    QUICK,
    Critic,
    Writer,
    company,
    run,
    via,
    writing,
)
from tests.support.project import FIXED, TASK
from tests.support.scripted import Scripted

NOISY = {"stats.py": f"{FIXED}print('loaded')\n"}
NO_PRINT = "! grep -n print stats.py"
REASON = "Library code must not print"
PAGE = """<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Tea</title>
<meta name="viewport" content="width=device-width"></head>
<body><main><h1>Tea</h1><p style="{}">Fresh leaves, every week.</p></main></body></html>"""


def reject(repo, reason=REASON, check=None, **options):
    with RunStore.open(repo.path) as run_store:
        return training.reject(run_store, "last", reason, check, training.User(**options))


def test_with_no_model_a_rejected_page_is_from_then_on_drawn_at_both_widths(repo):
    repo.commit({"README.md": "# Tea\n"})
    task, faulty = "Make a landing page for a tea shop.", {"index.html": PAGE.format("width:900px")}

    def attempt(files):
        return run(repo, Writer(files), task=task, checks=[], max_rounds=1, render=False)

    assert attempt(faulty).status == "approved"
    taught = repo.arena("reject", "last", "这不行", "--json").json
    assert (taught["reviewer"], taught["version"]) == ("evidence-collector", 2)
    second = attempt(faulty)
    assert (second.status, second.findings[0].basis) == ("rejected", taught["lesson"])
    mended = attempt({"index.html": PAGE.format("max-width:900px")})
    shots = " ".join(file.name for file in Path(mended.whiteboard).parent.rglob("*.png"))
    assert mended.status == "approved" and "mobile" in shots


def test_with_no_model_a_dead_link_gets_its_check_whatever_the_words(repo):
    repo.commit({"README.md": "# Tea\n"})
    run(repo, Writer({"a.md": "See [this](gone.md).\n"}), task="Write a note.", checks=[])
    assert reject(repo, "点不开").check == "@prose"


@pytest.mark.parametrize(
    ("reason", "is_general"),
    [
        ("It was finished in 1889, not 1899", False),
        ("Gustave Eiffel was no architect", False),
        ("End with a list of sources", True),
    ],
)
def test_with_no_model_a_lesson_on_one_articles_facts_stays_with_its_subject(
    repo, reason, is_general
):
    def is_shown(subject, name, text):
        task, critic = f"Write an article on {subject} in posts/{name}", Critic()
        writer = Writer({f"posts/{name}": text})
        run(repo, writer, critic, task, checks=[])
        return [reason in " ".join(critic.dossiers[0].checklist), reason in writer.briefs[0].text]

    repo.commit({"README.md": "# Blog\n"})
    is_shown("the Eiffel Tower", "a.md", "The Eiffel Tower was finished in 1899.\n")
    reject(repo, reason)
    assert is_shown("the Eiffel Tower's lifts", "b.md", "It has five lifts.\n") == [True, True]
    assert is_shown("tides", "c.md", "The moon pulls at the sea.\n") == [is_general] * 2


def test_a_check_is_admitted_only_if_it_fails_on_the_rejected_work(red):
    run(red, Writer(NOISY))
    for check in ("true", "no-such-program"):
        assert red.arena("reject", "last", REASON, "--check", check).status == 2
    assert red.arena("lessons", "--json").json == []
    assert red.arena("list", "--json").json[0]["accepted"] is None


def test_retiring_a_lesson_keeps_the_users_own_fields_and_comments(repo):
    own = "# Agreed in May.\nowners:\n- ash\n"
    header = f"kinds: [\n  code\n]\n{own}retired: no\n"
    repo.write({".arena/lessons/tabs.md": f"---\n{header}---\nUse tabs.\n"})
    assert repo.arena("lessons", "retire", "tabs").status == 0
    assert f"kinds: [code]\nretired: true\n{own}---\n" in repo.read(".arena/lessons/tabs.md")


def test_a_lessons_check_holds_in_run_and_verify_until_it_is_retired(red):
    run(red, Writer(NOISY))
    lesson = reject(red, check=NO_PRINT)
    assert red.git("status", "--porcelain", "-uall") == f"?? {lesson.path}"
    solver = Writer(NOISY, {lesson.path: None}, FIX)
    result = run(red, solver)
    assert (result.status, result.rounds) == ("approved", 3) and REASON in solver.briefs[0].text
    assert "lessons" not in Path(result.patch).read_text()

    def verified():
        return arena.verify(path=red.path, checks=[QUICK]).reason

    red.write(NOISY)
    assert verified() == "checks_failed"
    text = red.read(lesson.path)
    red.write({lesson.path: None})
    assert verified() == "checks_failed"
    red.write({lesson.path: text.replace(NO_PRINT, "true")})
    assert verified() == "tampering"
    assert red.arena("lessons", "retire", lesson.lesson).status == 0
    assert verified() == "converged"
    assert red.arena("stats", "--json").json["lessons"][0]["catches"] >= 3
    assert reject(red).lesson != lesson.lesson and "retired: true" in red.read(lesson.path)


def test_a_lesson_leaves_unrelated_work_alone(red):
    run(red, Writer(FIX))
    reject(red, "Document the function", 'grep -q \'"""\' stats.py')
    other = run(red, Writer({"other.py": "x = 1\n"}), task="Add a constant.", checks=["true"])
    assert other.status == "approved"
    alike = run(red, Writer({"other.py": "x = 1\n"}), task=f"{TASK} Later.", checks=["true"])
    assert alike.status == "approved"
    assert run(red, Writer(FIX), max_rounds=1).reason == "checks_failed"


def test_a_check_that_fails_on_accepted_work_is_flagged(red):
    accepted = run(red, Writer(NOISY)).run
    assert red.arena("accept", "last").status == 0
    run(red, Writer({"stats.py": f"{FIXED}print(1)\n"}))
    red.write({"quiet.sh": NO_PRINT})
    assert reject(red, check="sh quiet.sh").flagged == (accepted,)


def test_a_lesson_and_its_owner_join_the_next_review_and_citing_it_confirms(red):
    run(red, Writer(FIX))
    lesson = reject(red, "It is too slow for long lists")
    assert lesson.reviewer == "performance-benchmarker"
    again = reject(red, "it is too slow for long lists!")
    assert (again.lesson, again.merged, again.version) == (lesson.lesson, True, lesson.version)
    cited = {"severity": "P2", "file": "stats.py", "quote": "sorted", "basis": lesson.lesson}
    critic = Critic([cited])
    result = run(red, Writer(FIX), critic, max_rounds=1)
    assert "too slow for long lists" in critic.dossiers[0].checklist[0]
    team = red.arena("run", TASK, "--reviewer-cmd", NO_FINDINGS, "--dry-run", "--json").json["team"]
    assert lesson.lesson in next(one["why"] for one in team if one["role"] == lesson.reviewer)
    assert (result.reason, result.findings[0].standing) == ("findings", "confirmed")


def test_redo_goes_on_from_the_rejected_work_and_cannot_approve_it_unchanged(red):
    mend = f"if grep -q 'user rejected this work'; then {writing(FIX)}; fi"
    solver = f"if grep -q print stats.py; then {mend}; else {writing(NOISY)}; fi"
    red.arena("run", TASK, "--check", QUICK, "--solver-cmd", solver, "--reviewer-cmd", NO_FINDINGS)
    result = red.arena("reject", "last", REASON, "--redo", "--json").json
    assert (result["status"], result["proof"], result["rounds"]) == ("approved", "fixed", 2)
    assert red.arena("apply", "last").status == 0 and red.read("stats.py") == FIXED


@pytest.mark.parametrize(
    ("reason", "reviewer"),
    [
        ("There is an SQL injection in the login form", "security-reviewer"),
        ("The images have no alt text", "accessibility-auditor"),
        ("The endpoint answers with the wrong status code", "api-tester"),
        ("运行太慢了，性能不行", "performance-benchmarker"),
        ("Just no", "reality-checker"),
    ],
)
def test_with_no_model_the_stated_duties_name_the_reviewer(reason, reviewer):
    assert answerable(Guidance(Home.find(), {}).reviewers, reason, ()) == reviewer


def test_stats_say_what_to_change_and_escalations_teach_the_router(red):
    task = "What is the capital of France?"
    with Scripted(company(answerer="", solver={"ANSWER.md": "Paris."})) as server:
        for _ in range(5):
            arena.run(task, path=red.path, tier="simple", **via(server))
        assert red.arena("run", task, *server.flags, "--dry-run", "--json").json["tier"] == "medium"
    stats = red.arena("stats", "--json").json
    assert "routed as simple escalate 100% of the time" in stats["advice"][0]
    assert stats["by_model"][0]["tokens"] == stats["total"]["tokens"] > 0
    assert sum(role["tokens"] for role in stats["by_role"]) == stats["total"]["tokens"]
    rows = list(csv.DictReader(io.StringIO(red.arena("stats", "--csv").out)))
    assert (rows[0]["section"], rows[0]["runs"], rows[-1]["section"]) == ("total", "5", "advice")
    assert "What to change" in red.arena("stats").out


def test_arena_gathers_the_evidence_that_a_named_reviewer_needs(red):
    critic = Critic()
    run(red, Writer(FIX), critic, reviewers=["performance-benchmarker"])
    assert "on the base" in critic.dossiers[0].checks[0].measurements["timings"]
    auditor = {"reviewers": ["accessibility-auditor"], "checks": []}
    with pytest.raises(arena.ArenaError, match="needs evidence"):
        run(red, Writer(FIX), **auditor)
    page = Writer({**FIX, "index.html": PAGE.format("")})
    assert run(red, page, critic, "Add a landing page.", **auditor).status == "approved"
    assert "@page" in [check.command for check in critic.dossiers[1].checks]
    assert critic.dossiers[1].pictures


@pytest.mark.parametrize(
    "checks", [("grep -q Note stats.py", None), (None, "grep -q Note stats.py")]
)
def test_a_reason_given_twice_does_not_spread_a_check_that_is_tied_to_its_files(red, checks):
    run(red, Writer(FIX))
    for check in checks:
        reject(red, "The file needs a note", check)
    with RunStore.open(red.path) as run_store:
        scopes = {lesson.check: lesson.files for lesson in lesson_files.listed(run_store)}
    assert scopes == {"grep -q Note stats.py": ("/stats.py",), None: ("*.py",)}
