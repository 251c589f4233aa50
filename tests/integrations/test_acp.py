import sys
from pathlib import Path

import pytest

import arena
from arena.core.errors import Cancelled
from arena.core.events import Noted
from arena.core.task import Task
from arena.engine.context import Watch
from arena.engine.execution import execute
from arena.engine.intake import Intake
from arena.engine.storage.run_store import RunStore
from tests.integrations.sign import CHECK, CONTENT, MENDED, TASK


def agent(manner):
    return f"acp:{sys.executable} {Path(__file__).with_name('acp_agent.py')} {manner}"


@pytest.mark.parametrize("sandbox", [True, False])
def test_it_solves_and_as_reviewer_may_act_only_while_confined(sign, sandbox):
    seats = {"agent": agent("good"), "reviewer_agent": agent("good")}
    result = arena.run(TASK, path=sign.path, checks=[CHECK], sandbox=sandbox, tester=False, **seats)

    assert (result.status, result.proof) == ("approved", "fixed")
    assert [finding.title for finding in result.findings] == [f"may edit: {sandbox}"]
    usage = result.usage
    assert (usage.calls, usage.input_tokens, usage.output_tokens, usage.cost) == (2, 2000, 100, 0.5)
    assert "Painting the sign" in Path(result.whiteboard).read_text()
    assert sign.read("sign.txt") == "closed\n"


@pytest.mark.parametrize(
    ("spec", "reason", "words"),
    [
        (agent("signed-out"), "provider", "sign in first"),
        (agent("dying"), "provider", "out of memory"),
        ("acp:true", "provider", "ended without an answer"),
        ("acp:env no-such-agent", "environment", "did not start"),
    ],
    ids=["signed-out", "dying", "mute", "absent"],
)
def test_a_failure_is_no_verdict(sign, spec, reason, words):
    result = arena.run(TASK, path=sign.path, checks=[CHECK], agent=spec, reviewer_cmd=CONTENT)
    assert (result.status, result.reason) == ("error", reason)
    assert words in result.message


def test_a_secret_that_it_prints_is_not_in_its_log(sign, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "made-up-4711-value")
    spec = "acp:echo it is $SHOP_TOKEN >&2"
    result = arena.run(TASK, path=sign.path, checks=[CHECK], agent=spec, reviewer_cmd=CONTENT)
    logs = "".join(log.read_text() for log in sign.path.glob(".arena/runs/*/logs/*.log"))
    assert "it is [secret]" in logs and "4711" not in logs + result.message


def test_a_refusal_is_no_review(sign):
    sign.write(MENDED)
    result = arena.verify(path=sign.path, checks=[CHECK], reviewer_agent=agent("refusing"))
    assert (result.status, result.reason) == ("error", "reviewer")
    assert "refusal" in result.message


def test_a_turn_without_end_is_cancelled_and_its_cost_is_unknown(sign):
    flags = {"checks": (CHECK,), "agent": agent("endless"), "reviewer_cmd": CONTENT}
    watch = Watch(on_event=lambda event, _: event.kind == Noted.EVENT and watch.cancel.set())
    with RunStore.open(sign.path, create=True) as archive:
        run = Intake(archive, flags).run(Task.of(TASK))
        with pytest.raises(Cancelled):
            execute(archive, run, watch=watch)
        usage = archive.result(run).usage
    assert (usage.calls, usage.cost) == (1, None)
