"""Whole runs against servers that apply each provider's published rules."""

import json
import multiprocessing
import os
import re

import pytest

import arena
from arena.core.errors import UsageError
from arena.engine.execution import execute
from arena.engine.storage.run_store import RunStore
from tests.models import rules
from tests.support.cast import FIX, NO_FINDINGS, QUICK, company, project, via
from tests.support.project import FIXED, TASK
from tests.support.scripted import Scripted, call, calls, error, text

STEPS, KILLED_AT = 60, 35
# The process to be killed is forked from one that has the slow imports done.
FORKS = multiprocessing.get_context("forkserver")
SDKS = (f"pydantic_ai.models.{name}" for name in ("openai", "anthropic", "google"))
FORKS.set_forkserver_preload([__name__, "arena.api", *SDKS])


@pytest.fixture
def red(repo):
    return project(repo)


def run(repo, **settings):
    return arena.run(TASK, path=repo.path, checks=[QUICK], tier="medium", **settings)


def resume(repo):
    with RunStore.open(repo.path) as run_store:
        return execute(run_store, run_store.log("last").run)


def run_in_child(environment, repo, settings):
    os.environ.clear()
    os.environ.update(environment)
    run(repo, **settings)


class Solver:
    """Reads one page a step, knowing only what the request tells it, and then mends the code."""

    def __init__(self, provider):
        self.provider, self.steps, self.broken, self.victim = provider, [], [], None

    def answer(self, request):
        try:
            self.provider.check(request.path, request.body)
        except rules.Broken as broken:
            self.broken.append(str(broken))
            return error(400, str(broken))
        step = 1 + max(map(int, re.findall(r"end of page (\d+)", str(request.body))), default=0)
        self.steps.append(step)
        if step == KILLED_AT and self.steps.count(step) == 1:
            self.victim.kill()
        page = ("read", {"path": f"pages/{step}.txt"})
        if step > STEPS:
            answer = text("Done.")
        elif step == STEPS:
            answer = calls(page, ("write", {"path": "stats.py", "content": FIXED}))
        else:
            answer = calls(page)
        return self.provider.dress(answer, request.body)


@pytest.mark.parametrize("provider", rules.PROVIDERS)
def test_sixty_steps_through_trimming_a_kill_and_resume(red, provider):
    page = "some words to read\n" * 120
    red.commit({f"pages/{n}.txt": f"{page}end of page {n}\n" for n in range(1, STEPS + 1)})
    solver = Solver(provider())
    with Scripted(lambda _: solver.answer(server.requests[-1])) as server:
        settings = {"model": provider.spec, "base_url": server.url, "context_tokens": 14_000}
        settings |= {"reviewer_cmd": NO_FINDINGS}
        solver.victim = FORKS.Process(target=run_in_child, args=(dict(os.environ), red, settings))
        solver.victim.start()
        solver.victim.join()
        result = resume(red)
    assert (solver.victim.exitcode, result.status) == (-9, "approved"), result.message
    assert solver.steps == [*range(1, KILLED_AT + 1), *range(KILLED_AT, STEPS + 2)]
    # A gateway is tried with chat completions, once by each process.
    assert len(solver.broken) == (2 if provider is rules.OpenAI else 0), solver.broken
    sent = [str(request.body) for request in server.requests]
    assert max(map(len, sent)) < 14_000 * 4 and "end of page 1\\n" not in sent[-1]
    if provider is rules.Anthropic:
        # Only the first request after a trimming has no reasoning that is still valid.
        has_reasoning = ["'signature'" in body for body in sent]
        assert sum(has_reasoning) > STEPS * 0.6
        assert has_reasoning[KILLED_AT] and sent[KILLED_AT] == sent[KILLED_AT - 1]


def test_a_refusal_stops_the_run_is_paid_for_and_is_asked_again_on_resume(red):
    with Scripted([text("I will", finish="content_filter", usage=(900, 2))]) as server:
        result = run(red, **via(server))
        assert (result.exit_status, result.reason, result.usage.tokens) == (3, "provider", 902)
        assert "refusal" in result.message and len(server.requests) == 1
        server.script = company()
        assert resume(red).status == "approved"


def thinking_for(tokens):
    def script(body):
        cut = text("", cut_off=True, usage=(900, body["max_tokens"]))
        return company()(body) if body["max_tokens"] > tokens else cut

    return script


def test_a_model_that_thinks_for_long_is_given_more_room(red):
    with Scripted(thinking_for(50_000)) as server:
        result = run(red, **via(server), reviewer_cmd=NO_FINDINGS)
    assert result.status == "approved"
    assert [request.body["max_tokens"] for request in server.requests] == [32_000, 64_000, 64_000]


def test_replies_that_are_always_cut_off_name_the_setting_that_resume_then_obeys(red, home):
    (home / "arena.toml").write_text("reply_tokens = 1000")
    with Scripted(thinking_for(5000)) as server:
        result = run(red, **via(server))
        assert (result.exit_status, result.reason, result.usage.calls) == (3, "provider", 3)
        assert "cut off" in result.message and "reply_tokens" in result.message
        (home / "arena.toml").write_text("reply_tokens = 6000")
        assert resume(red).status == "approved"


@pytest.mark.parametrize("limit", [0.01, 5.0])
def test_a_limit_on_cost_that_could_not_hold_is_refused_before_any_call(red, limit):
    with Scripted(company()) as server, pytest.raises(UsageError, match=r"\[prices\."):
        run(red, max_cost=limit, **via(server))
    assert not server.requests


def test_rereading_a_cached_prompt_counts_for_a_tenth(red):
    usage = {"prompt_tokens": 10**5, "completion_tokens": 0}
    usage["prompt_tokens_details"] = {"cached_tokens": 10**5}
    script = [calls(("read", {"path": "stats.py"}), usage=usage)] * 3
    script += [call("write", path="stats.py", content=FIXED), "Done.", {"findings": []}]
    with Scripted(script) as server:
        result = run(red, max_tokens=50_000, **via(server))
    assert result.status == "approved" and result.usage.cached_tokens == 300_000


def test_each_seat_reaches_its_own_server_with_its_own_key(red, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-the-solver")
    monkeypatch.setenv("REVIEW_KEY", "key-of-the-reviewer")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-of-neither")
    with Scripted(company()) as solving, Scripted([{"findings": []}]) as reviewing:
        (home / "arena.toml").write_text(
            f'[seats.reviewer]\nbase_url = "{reviewing.url}"\nkey_variable = "REVIEW_KEY"\n'
            "reply_tokens = 777\nextra_body = { top_k = 3 }"
        )
        assert run(red, reviewer_model="anthropic:m", **via(solving)).status == "approved"
    assert {r.headers["authorization"] for r in solving.requests} == {"Bearer key-of-the-solver"}
    (review,) = reviewing.requests
    assert review.headers["authorization"] == "Bearer key-of-the-reviewer"
    assert (review.body["max_tokens"], review.body["top_k"]) == (777, 3)
    assert "top_k" not in solving.requests[0].body


def test_the_shared_address_goes_to_a_seat_that_is_in_use(red, home):
    (home / "arena.toml").write_text('model = "deepseek:unused"')
    red.write(FIX)
    with Scripted(company()) as server:
        named = {"reviewer_model": "openai:m", "base_url": server.url, "tester": False}
        assert arena.verify(path=red.path, checks=[QUICK], **named).status == "approved"


def test_a_large_model_with_no_tools_works_in_text_and_is_not_small(red):
    write = '{"name": "write", "arguments": {"path": "stats.py", "content": %s}}'
    script = [write % json.dumps(FIXED), "Done.", {"findings": []}]
    with Scripted(script) as server:
        result = run(red, tool_calls=False, **via(server))
    assert result.status == "approved" and "small" not in " ".join(result.notes)
    assert {(r.body["max_tokens"], "tools" in r.body) for r in server.requests} == {(32_000, False)}
