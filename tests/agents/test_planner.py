import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.agents.answerer import answer
from arena.agents.classifier import classify
from arena.agents.planner import parse_plan, plan
from arena.core.errors import UsageError
from arena.core.events import Planned, Subtask
from arena.core.task import Material, Task
from tests.agents.stage import Script, says

TASK = Task.of("Build a shop.")


def steps(*subtasks, **fields):
    return {"subtasks": [{"id": "a", "goal": "Do it", **own} for own in subtasks], **fields}


def planned(model):
    return plan(model, "You plan.", TASK, ["README.md"], ["pytest"], ["coder"])


def test_a_plan_is_tidied():
    first = {"id": "Data Model", "files": ["./src\\db.py"], "role": "coder", "check": "true"}
    second = {"id": "main", "role": "wizard", "after": "data_model"}
    assert planned(Script(steps(first, second))) == Planned(
        subtasks=(
            Subtask(
                id="data-model", goal="Do it", files=("src/db.py",), role="coder", check="true"
            ),
            Subtask(id="main-part", goal="Do it", after=("data-model",)),
        ),
    )


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        ("First, think.", "no well-formed"),
        (steps(), "0 subtasks"),
        (steps(*({"id": n} for n in range(13))), "13 subtasks"),
        (steps({}, {}), "used twice"),
        (steps({"after": ["z"]}), "not a subtask"),
        (steps({"after": ["b"]}, {"id": "b", "after": ["a"]}), "cycle"),
        (steps({"goal": " "}), "no goal"),
        (steps({"id": "模型"}), "each id"),
        (steps({"files": ["../x"]}), "inside the project"),
        (steps({"files": ["/x"]}), "inside the project"),
        (steps({"files": [".git/config"]}), "inside the project"),
        (says(steps({}), cut_off=True), "cut off"),
    ],
)
def test_a_bad_plan_is_sent_back_once(bad, fault):
    mended = Script(bad, steps({}))
    assert len(planned(mended).subtasks) == 1
    assert fault in mended.heard()
    result = planned(Script(bad, bad, steps({})))
    assert not result.subtasks
    assert fault in result.problem


@given(st.dictionaries(st.sampled_from("abcd"), st.lists(st.sampled_from("abcde"), max_size=2)))
def test_a_plan_is_accepted_exactly_when_it_can_be_carried_out(graph):
    done = set()
    for _ in graph:
        done |= {name for name, after in graph.items() if done.issuperset(after)}
    text = json.dumps(steps(*({"id": name, "after": after} for name, after in graph.items())))
    if graph and done == set(graph):
        assert [subtask.id for subtask in parse_plan(text, []).subtasks] == list(graph)
    else:
        with pytest.raises(ValueError):
            parse_plan(text, [])


def test_an_answer_is_one_call_with_the_material_and_the_gates_objection():
    task = Task.of("Sum it up.", (Material("a.txt", "{sales} rose"),))
    model = Script("<think>Hm.</think>\nThey rose.")
    assert answer(model, "You answer.", task, attempt=1, problem="").text == "They rose."
    answer(model, "You answer.", task, attempt=2, problem="It was empty.")
    assert "{sales} rose" in model.heard(0)
    assert "It was empty." in model.heard(1)
    assert [request.temperature > 0 for request in model.requests] == [False, True]


def test_material_that_cannot_be_read_whole_is_refused_before_any_call():
    model = Script("Half of it.", context=1000)
    with pytest.raises(UsageError, match="Attach less"):
        answer(
            model, "", Task.of("Sum up.", (Material("a", "word " * 2000),)), attempt=1, problem=""
        )
    assert not model.requests


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        ('```json\n{"tier": "Complex", "kind": "code"}\n```', ("complex", "code")),
        ({"tier": "huge", "kind": "code"}, None),
        ({"tier": "simple", "kind": "poetry"}, None),
        ({"tier": ["simple"]}, None),
        ("medium, I think", None),
    ],
)
def test_the_classifier_gives_a_known_tier_and_kind_or_nothing(reply, result):
    assert classify(Script(reply), "", TASK, ["code", "writing"]) == result
