"""A model or an agent makes a rule of a rejection, and the rule reaches the work it concerns."""

import contextlib
import json
import os
import pty
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arena
from arena.agents.trainer import parse_draft
from arena.core.protocols import Dispute
from arena.engine.storage.run_store import RunStore
from arena.feedback import lesson_files, training
from arena.roles import lessons
from tests.integrations.formats import claude, lines
from tests.support.cast import FIX, NO_FINDINGS, QUICK, Critic, Writer, company, run, seat, via
from tests.support.project import FIXED, TASK
from tests.support.scripted import Scripted, error

NOISY = {"stats.py": f"{FIXED}print('loaded')\n"}
RULE = "A module must write nothing to stdout when it is imported."
DRAFT = {"reviewer": "style-reviewer", "rule": RULE, "files": ["*.py"], "kinds": ["code"]}
FIGURE = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 300 80" width="300">
<text x="10" y="40" font-size="18">{}</text></svg>"""
KEY = "sk-shop-4f9a8b7c6d5e4f3a2b1c"


def reject(repo, reason="No.", check=None, **user):
    with RunStore.open(repo.path) as run_store:
        return training.reject(run_store, "last", reason, check, training.User(**user))


def stored(repo):
    with RunStore.open(repo.path) as run_store:
        return lesson_files.listed(run_store)


def asked(server, name):
    return [request.text for request in server.requests if seat(request.body) == name]


@contextlib.contextmanager
def noisy_run(repo, **seats):
    with Scripted(company(**{"solver": NOISY, "trainer": DRAFT} | seats)) as server:
        assert arena.run(TASK, path=repo.path, checks=[QUICK], **via(server)).status == "approved"
        yield server


def checklist(repo, files, task):
    critic = Critic()
    run(repo, Writer(files), critic, task, checks=["true"])
    return " ".join(critic.dossiers[0].checklist)


def article(name, label):
    return {f"{name}.md": f"# {name}\n\n![图]({name}.svg)\n", f"{name}.svg": FIGURE.format(label)}


def test_four_characters_become_a_rule_that_stops_the_next_article(repo):
    repo.commit({"README.md": "# 博客\n"})
    rule = "图中的文字要用读者的语言，不得使用程序里的标识符。"
    draft = {"reviewer": "evidence-collector", "rule": rule, "files": ["*.md", "*.svg"]}

    def reviewer(text):
        if rule not in text or "heat_fix" not in text:
            return {"findings": []}
        # It takes the fault for a trifle, which alone would not refuse the work.
        found = {"severity": "P4", "title": "标识符", "quote": "heat_fix", "basis": taught.lesson}
        return {"findings": [found]}

    def write(task, files):
        options = via(server) | {"vision": True, "tier": "medium", "max_rounds": 1}
        return arena.run(task, path=repo.path, solver=Writer(files), **options)

    with Scripted(company(trainer=draft, reviewer=reviewer)) as server:
        assert write("写一篇介绍退款流程的文章", article("a", "cs_audit")).status == "approved"
        taught = reject(repo, "这图不行")
        (shown,) = asked(server, "trainer")
        assert "这图不行" in shown and "cs_audit" in shown and "README.md" in shown
        assert "data:image/png" in json.dumps(server.requests[-1].body)
        before = len(server.requests)
        second = write("写一篇介绍绿茶工艺的文章", article("b", "heat_fix"))
        assert any("You judge how" in request.text for request in server.requests[before:])
        before = len(server.requests)
        code = write("在 units.py 中加一个把斤换算成克的函数", {"units.py": "JIN = 500\n"})
    assert (second.status, second.findings[0].basis) == ("rejected", taught.lesson)
    assert (code.status, len(server.requests) - before) == ("approved", 1)
    assert rule not in server.requests[-1].text
    assert (stored(repo)[0].text, stored(repo)[0].rule, taught.version) == ("这图不行", rule, 2)


def test_the_trained_reviewer_joins_the_redo_whose_acceptance_sharpens_the_rule(red):
    sharper = "A module must not print when imported; it may log."
    mended = {"stats.py": f"{FIXED}import logging\n"}

    def trainer(text):
        return DRAFT | {"rule": sharper} if "+import logging" in text else DRAFT

    def solver(text):
        return mended if RULE in text else NOISY

    with noisy_run(red, solver=solver, trainer=trainer) as server:
        assert red.arena("reject", "last", "Too chatty", "--redo").status == 0
        assert any("You review readability" in text for text in asked(server, "reviewer")[1:])
        for _ in range(2):
            accepted = red.arena("accept", "last")
            assert accepted.status == 0 and len(asked(server, "trainer")) == 2
    assert "-print('loaded')" in asked(server, "trainer")[1]
    assert [(one.text, one.rule) for one in stored(red)] == [("Too chatty", sharper)]


@pytest.mark.parametrize("is_edited", [False, True])
def test_work_that_is_verified_again_sharpens_a_rule_unless_the_user_has_edited_it(red, is_edited):
    def verify(files):
        red.write(files)
        arena.verify(path=red.path, task=TASK, checks=[QUICK], **via(server))

    drafts = iter([DRAFT, DRAFT | {"rule": "Sharper."}])
    with Scripted(company(trainer=lambda _: next(drafts))) as server:
        verify(NOISY)
        path = reject(red).path
        verify(FIX)
        if is_edited:
            red.write({path: red.read(path).replace(RULE, "Mine.")})
        with RunStore.open(red.path) as run_store:
            training.accept(run_store, "last")
    assert stored(red)[0].rule == ("Mine." if is_edited else "Sharper.")


def test_a_terminal_is_asked_what_is_wrong_and_whether_to_keep_the_check(red):
    check = "! grep -q print stats.py"

    def trainer(text):
        unsure = DRAFT | {"rule": "A guess.", "question": "Is it the name?"}
        return DRAFT | {"check": check} if "It prints" in text else unsure

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"It prints\ny\n")
    with noisy_run(red, trainer=trainer):
        words = [sys.executable, "-m", "arena", "reject", "last", "No good"]
        subprocess.run(
            words, cwd=red.path, stdin=terminal, stderr=terminal, check=True, timeout=300
        )
    shown = os.read(keyboard, 10_000)
    os.close(keyboard)
    os.close(terminal)
    assert b"Is it the name?" in shown
    assert [(x.text, x.rule, x.check) for x in stored(red)] == [("No good\nIt prints", RULE, check)]


def test_with_no_model_only_a_terse_reason_is_asked_about(red):
    run(red, Writer(NOISY))
    questions = []
    reject(red, "不行", ask=lambda question: questions.append(question) or "别打印")
    reject(red, "Library code must never print anything", ask=pytest.fail)
    assert len(questions) == 1 and "不行\n别打印" in [lesson.text for lesson in stored(red)]


def test_a_drafted_check_is_offered_only_if_the_rejected_work_is_what_fails_it(red):
    checks = iter(["true", "false", "no-such-program", "! grep -q print stats.py"])
    with noisy_run(red, trainer=lambda _: DRAFT | {"check": next(checks)}):
        taught = [reject(red) for _ in range(4)]
    assert [one.draft for one in taught] == [None, None, None, "! grep -q print stats.py"]
    assert [lesson.check for lesson in stored(red)] == [None]


def test_the_same_words_for_another_fault_are_another_lesson_and_other_words_may_be_the_same(red):
    drafts = [DRAFT, DRAFT | {"rule": "Sort in place."}]
    with Scripted(company(solver=NOISY, trainer=lambda _: drafts.pop(0))) as server:
        for _ in range(2):
            arena.run(TASK, path=red.path, checks=[QUICK], **via(server))
            last = reject(red)
        drafts.append(DRAFT | {"rule": "Anything goes.", "same_as": last.lesson})
        assert reject(red, "It copies the list").merged
    assert {(one.text, one.rule) for one in stored(red)} == {
        ("No.", RULE),
        ("No.\n\nIt copies the list", "Sort in place."),
    }


@pytest.mark.parametrize("trainer", [error(401), "I would rather not."])
def test_a_trainer_that_fails_loses_no_rejection(red, trainer):
    notes = []
    with noisy_run(red, trainer=trainer):
        taught = reject(red, "It is too slow for long lists", notify=notes.append)
    assert (taught.reviewer, taught.rule) == ("performance-benchmarker", "")
    assert "wrote no rule" in notes[-1]


def test_the_agent_that_solved_the_run_trains_and_is_charged(red, tmp_path, monkeypatch):
    program = tmp_path / "programs/bin/claude"
    program.parent.mkdir(parents=True)
    (tmp_path / "says").write_text(lines(claude(json.dumps(DRAFT))))
    (tmp_path / "noisy").write_text(NOISY["stats.py"])
    program.write_text(
        f"#!/bin/sh\ncat > {tmp_path}/asked; cp {tmp_path}/noisy stats.py; cat {tmp_path}/says\n"
    )
    program.chmod(0o755)
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    arena.run(TASK, path=red.path, checks=[QUICK], agent="claude", reviewer_cmd=NO_FINDINGS)
    assert reject(red, "Too chatty").rule == RULE
    assert "Too chatty" in (tmp_path / "asked").read_text() and "print" not in red.read("stats.py")
    assert "trainer" in [role["name"] for role in red.arena("stats", "--json").json["by_role"]]


def test_a_trainer_can_be_named_for_a_run_that_had_no_model(red):
    run(red, Writer(NOISY))
    assert red.arena("reject", "last", "No.", "--trainer-agent", "nobody").status == 2
    with Scripted(company(trainer=DRAFT)) as server:
        named = ("--trainer-model", "openai:scripted", "--base-url", server.url)
        assert red.arena("reject", "last", "No.", *named, "--json").json["rule"] == RULE


def test_no_secret_reaches_the_trainer_or_the_lesson_and_a_plain_word_is_not_masked(
    red, monkeypatch
):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    monkeypatch.setenv("DB_PASSWORD", "median")
    echoing = DRAFT | {"rule": f"Never use {KEY} in median.", "check": f"grep -q {KEY} stats.py"}
    with Scripted(company(solver=NOISY, trainer=echoing)) as server:
        arena.run(f"{TASK} The key is {KEY}.", path=red.path, checks=[QUICK], **via(server))
        assert red.arena("reject", "last", "No.", "--check", f"grep -q {KEY} a").status == 2
        taught = red.arena("reject", "last", f"median leaks {KEY}", "--json").json
    (shown,) = asked(server, "trainer")
    assert KEY not in shown + red.read(taught["path"]) and "median leaks [secret]" in shown
    assert (taught["rule"], taught["draft"]) == ("Never use [secret] in median.", None)


def test_a_fact_that_the_trainer_binds_to_its_subject_reaches_only_that_subject(repo):
    repo.commit({"README.md": "# Blog\n"})
    draft = DRAFT | {"rule": "The tower was finished in 1889.", "about": ["Eiffel", "埃菲尔"]}
    with Scripted(
        company(solver={"a.md": "Eiffel's tower dates from 1899.\n"}, trainer=draft)
    ) as s:
        arena.run("Write a.md, an article on a tower", path=repo.path, tier="medium", **via(s))
        reject(repo, "Wrong year")
    assert "1889" in checklist(repo, {"b.md": "巴黎有埃菲尔铁塔。\n"}, "写一篇巴黎游记")
    assert "1889" not in checklist(
        repo, {"c.md": "Pisa leans.\n"}, "Write c.md, an article on a tower"
    )


def test_a_rule_reaches_the_next_answer_and_the_referee(red):
    def reviewer(text):
        found = {"severity": "P2", "title": "Prints", "quote": "print", "basis": taught.lesson}
        return {"findings": [found] if RULE in text else []}

    class Disputing(Writer):
        def solve(self, brief, desk):
            super().solve(brief, desk)
            return arena.Attempt(disputes=[Dispute(f.id, "Taste.") for f in brief.findings])

    taught = None
    with noisy_run(red, trainer=DRAFT | {"kinds": ["lookup"]}, answerer="Paris.") as server:
        taught = reject(red)
        arena.run("What is the capital of France?", path=red.path, tier="simple", **via(server))
    assert RULE in asked(server, "answerer")[0]
    with Scripted(company(reviewer=reviewer)) as server:
        options = via(server) | {"checks": [QUICK], "max_rounds": 2}
        result = arena.run(TASK, path=red.path, solver=Disputing(NOISY), **options)
    assert result.status == "rejected" and RULE in asked(server, "referee")[0]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=12) | st.just("code"),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(["rule", "files", "kinds", "about", "question"]), VALUES))
def test_any_reply_is_sent_back_or_makes_a_lesson_that_reads_back(fields):
    with contextlib.suppress(ValueError):
        draft = parse_draft(["a"], json.dumps({"reviewer": "a", **fields}))
        scope = {name: getattr(draft, name) for name in ("rule", "files", "kinds", "about")}
        lesson = lessons.Lesson(id="L1", text="No.", **scope)
        assert lessons.parse(lessons.render(lesson).encode(), "L1.md") == lesson
