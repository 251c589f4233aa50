"""The shipped weights, on tasks that they were neither fitted nor tuned on."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.task import KINDS
from arena.engine.routing.classifier import classify
from arena.engine.routing.classifier.decide import decide
from arena.engine.routing.classifier.model import TIERS, Chances
from arena.engine.routing.classifier.reading import read
from benchmarks.routing import TEST_SETS
from tests.support.project import arena
from training.routing.corpus import read_jsonl, training_set

LOOKUP = "Which river runs through Budapest?"
PASTE = "12:00:01 ERROR worker died code=137\n12:00:02 INFO restart n=4\nWhat does code 137 mean?"


@pytest.fixture(scope="module")
def unseen():
    return [(e, classify(e.text)) for path in TEST_SETS for e in read_jsonl(path)]


def right(pairs):
    return sum(example.tier == found.tier for example, found in pairs) / len(pairs)


def test_no_test_task_was_trained_on(unseen):
    assert not {example.text for example, _ in unseen} & {e.text for e in training_set()}


def test_unseen_tasks_and_traps_are_routed_right(unseen):
    assert right(unseen) >= 0.85
    assert right([pair for pair in unseen if pair[0].trap]) >= 0.65


def test_a_high_confidence_is_common_and_deserved(unseen):
    sure = [pair for pair in unseen if pair[1].confidence >= 0.8]
    assert right(sure) >= 0.9 and len(sure) > len(unseen) * 2 / 3


@pytest.mark.parametrize("text", ["Fix the typo in README.md", "把 config.py 里的超时改成 30 秒"])
def test_a_small_edit_is_never_simple(text):
    found = classify(text)
    assert (found.tier, found.edits) == ("medium", True)


@given(st.lists(st.floats(0.001, 1), min_size=3, max_size=3), st.floats(0, 1))
def test_whatever_the_chances_an_edit_is_not_simple(weights, edits):
    found = decide(Chances([weight / sum(weights) for weight in weights], [1.0], edits))
    assert not (found.edits and found.tier == "simple") and 0 <= found.confidence <= 1


@given(st.text() | st.text("`\"'\n 中a1.?/:\ud800"))
def test_any_text_gets_an_answer(text):
    found = classify(text, [(text, "medium")])
    assert found.tier in TIERS and found.kind in KINDS and 0 <= found.confidence <= 1


@pytest.mark.parametrize(
    "saved", [PASTE.replace("\n", "\r\n"), f"\ufeff{PASTE}\n\n", PASTE.replace("?", "？")]
)
def test_a_task_is_routed_the_same_however_it_was_saved(saved):
    assert classify(saved) == classify(PASTE)


def test_a_paste_is_told_from_the_request():
    reading = read(PASTE)
    assert reading.request == "what does code 137 mean?" and "worker died" in reading.pasted


def test_a_past_task_pulls_only_tasks_like_it():
    assert classify(LOOKUP).tier == "simple"
    assert classify(LOOKUP, [(LOOKUP, "medium")]).tier == "medium"
    assert classify(LOOKUP, [("Write a sonnet on rain", "complex")]) == classify(LOOKUP)


def test_the_command_reads_stdin_and_refuses_an_empty_task(tmp_path):
    found = arena("classify", "-", "--json", cwd=tmp_path, stdin=LOOKUP).json
    assert found == {"tier": "simple", "kind": "lookup", "confidence": classify(LOOKUP).confidence}
    empty = arena("classify", " ", cwd=tmp_path)
    assert empty.status == 2 and "The task is empty" in empty.err
