"""What is meant to be looked at is drawn with no check given, and is not approved unseen."""

import json
from pathlib import Path

import pytest

import arena
from tests.support.cast import Critic, Writer, company, run, seat, via
from tests.support.figures import ARTICLE, CLEAR, OVERLAPPING
from tests.support.scripted import Scripted

TASK = "写一篇带示意图的文章，介绍请求的路径。"
WORK = {"a.md": ARTICLE, "path.svg": CLEAR}


@pytest.fixture
def blog(repo):
    repo.commit({"README.md": "# Blog\n"})
    return repo


def test_a_faulty_figure_goes_back_and_the_mended_one_reaches_the_reviewer(blog):
    solver, critic = Writer({**WORK, "path.svg": OVERLAPPING}, WORK), Critic()
    result = run(blog, solver, critic, TASK, checks=[], tier="medium")

    assert (result.status, result.rounds, result.proof) == ("approved", 2, "none")
    assert "重叠" in solver.briefs[1].findings[0].title
    [dossier] = critic.dossiers
    assert [p.name for p in dossier.pictures] == ["a.md desktop", "a.md desktop figure 1"]
    assert all(Path(p.path).read_bytes().startswith(b"\x89PNG") for p in dossier.pictures)


def test_a_model_that_sees_gets_every_figure_and_so_does_its_referee(blog):
    blog.write({**WORK, "a.md": ARTICLE + "\n![again](path.svg)\n" * 2})
    fault = {"severity": "P1", "title": "没有箭头", "file": "a.md", "quote": "![路径](path.svg)"}
    with Scripted(company(reviewer={"findings": [fault]})) as server:
        flags = {**via(server), "vision": True, "context_tokens": 16_000, "small": False}
        flags["reviewer_model"] = flags.pop("model")
        result = arena.verify(task=TASK, path=blog.path, reviewers=["reviewer"], **flags)

    shown = {"reviewer": [], "referee": []}
    for request in server.requests:
        shown[seat(request.body)].append(json.dumps(request.body).count("data:image/png"))
    assert len(shown["reviewer"]) > 1 and sum(shown["reviewer"]) == 4 and shown["referee"][0]
    assert (result.status, result.reason) == ("rejected", "findings")


def test_where_the_reviewer_cannot_see_the_user_is_asked(blog):
    blog.write(WORK)
    with Scripted(company()) as server:
        flags = {"reviewer_model": "openai:scripted", "base_url": server.url}
        result = arena.verify(path=blog.path, **flags)
        [question] = result.questions
        assert result.reason == "needs_user" and "vision = true" in question.text
        assert arena.answer(result.run, "yes", path=blog.path).status == "approved"


def test_without_a_browser_the_user_is_asked_whoever_reviews(blog):
    blog.write(WORK)
    flags = {"path": blog.path, "browser": "/no/such/browser", "reviewer": Critic()}
    [question] = arena.verify(**flags).questions
    assert "a.md" in question.text and "Install Chromium" in question.text
    assert arena.verify(**flags, waive=[question.id]).status == "approved"
    assert arena.verify(**flags, render=False).status == "approved"


def test_with_no_reviewer_only_the_users_own_page_check_approves(blog):
    blog.write(WORK)
    assert "no reviewer" in arena.verify(path=blog.path).questions[0].text
    assert arena.verify(path=blog.path, checks=["@page --widths desktop"]).status == "approved"
