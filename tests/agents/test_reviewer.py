import json
from dataclasses import replace

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.agents.asking import is_small
from arena.agents.editing.fences import unwrapped
from arena.agents.judging.findings import dossier_json, parse_findings
from arena.agents.judging.inquiry import ModelRespondent
from arena.agents.judging.oracle import must_pass
from arena.agents.judging.reviewer import CapableReviewer
from arena.agents.small.reviewer import SmallReviewer
from arena.core.errors import ReviewerError
from arena.core.evidence import Artifact, CheckRun
from arena.core.finding import Finding
from arena.core.protocols import Dossier
from arena.core.task import Task
from arena.core.text import estimate_tokens
from arena.formats.diff import split_diff
from tests.agents.stage import Folder, Script, says, small, uses

DIFF = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"
DOSSIER = Dossier(
    task=Task.of("把 x 改成二"),
    diff=DIFF,
    changed=("a.py",),
    checks=(
        CheckRun(command="pytest", tree="t", passed=True, measurements={"contrast": "2.1"}),
        CheckRun(command="hidden", tree="t", passed=True, holdout=True),
    ),
    checklist=("[L1] No magic numbers",),
)
FAULT = {"severity": "P2", "title": "Wrong", "file": "a.py", "quote": "x = 2"}
REVIEW = json.dumps({"findings": [FAULT]})
CLEAN = '{"findings": []}'


def review(model, tmp_path, **changes):
    reviewer = SmallReviewer(model) if is_small(model) else CapableReviewer(ModelRespondent(model))
    return reviewer.review(replace(DOSSIER, **changes), Folder(tmp_path))


def test_the_reviewer_is_told_the_dossier_and_the_rules(tmp_path):
    model = Script(REVIEW)
    assert review(model, tmp_path) == (Finding(**FAULT),)
    told = "\n".join(message.text for message in model.requests[0].messages)
    assert all(part in told for part in (DIFF, "把 x", "[L1]", "contrast: 2.1", "Chinese", "probe"))
    assert "hidden" not in told


def test_a_small_reviewer_gets_a_short_prompt_and_a_tight_schema(tmp_path):
    model = small("No", REVIEW)
    assert review(model, tmp_path, role="Be thorough. " * 1000) == (Finding(**FAULT),)
    request = model.requests[1]
    assert request.estimated_tokens < 300
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"findings": [FAULT, FAULT]}, request.schema)


def test_the_embedded_model_is_asked_for_findings_unless_it_plainly_says_yes(tmp_path):
    model = small("Yes", REVIEW)
    assert review(model, tmp_path) == ()
    assert "[L1]" in model.heard() and model.heard().endswith("-x = 1\n+x = 2\nIs the task done?")
    for unclear in ("", "Maybe", says("Yes", prompt_cut=True)):
        assert review(small(unclear, REVIEW), tmp_path) == (Finding(**FAULT),)


@pytest.mark.parametrize(("proof", "is_shown"), [("fixed", False), ("held", True)])
def test_the_embedded_model_is_spared_the_asserts_of_a_proven_change(tmp_path, proof, is_shown):
    model = small("Yes")
    review(model, tmp_path, task=Task.of("Set x.\nassert x == 2\nKeep y."), proof=proof)
    assert ("assert x == 2" in model.heard(), "Keep y." in model.heard()) == (is_shown, True)


def test_a_fence_that_was_never_closed_is_no_part_of_the_prose():
    assert unwrapped("```md\n# Cats\nFeed them.") == "# Cats\nFeed them.\n"


@pytest.mark.parametrize(
    "bad", [says(REVIEW[:30]), says(CLEAN, cut_off=True), says(CLEAN, prompt_cut=True), says("")]
)
def test_two_bad_reviews_are_survived_and_three_are_not(tmp_path, bad):
    assert review(Script(bad, bad, REVIEW), tmp_path) == (Finding(**FAULT),)
    with pytest.raises(ReviewerError, match="3 tries"):
        review(Script(bad, bad, bad, CLEAN), tmp_path)


def test_a_large_diff_is_reviewed_in_parts(tmp_path):
    lines = [f"+value_{n} = {n}\n" for n in range(3000)]
    model = Script(lambda r: REVIEW if lines[-1] in r.messages[-1].text else CLEAN, context=8000)
    assert review(model, tmp_path, diff=DIFF + "".join(lines)) == (Finding(**FAULT),)
    told = [request.messages[-1].text for request in model.requests]
    assert all("+++ b/a.py" in text for text in told)
    assert set(lines) <= set("".join(told).splitlines(keepends=True))
    assert all(r.estimated_tokens + r.max_tokens < 8000 for r in model.requests)


@pytest.mark.parametrize("vision", [True, False])
def test_pictures_go_only_to_a_model_that_sees(tmp_path, vision):
    (tmp_path / "shot.png").write_bytes(b"png")
    model = Script(CLEAN, vision=vision)
    review(model, tmp_path, pictures=(Artifact("page", str(tmp_path / "shot.png")),))
    assert [image.data for image in model.requests[0].messages[-1].images] == [b"png"] * vision


@given(st.text("ab中\n", max_size=600), st.integers(40, 100))
def test_the_parts_of_a_diff_fit_and_lose_nothing(body, tokens):
    header = DIFF[: DIFF.index("@@")]
    parts = split_diff(DIFF + body, tokens)
    assert "".join(parts).replace(header, "") == (DIFF + body).replace(header, "")
    assert all(estimate_tokens(part) <= tokens for part in parts)


@pytest.mark.parametrize(
    "text",
    [
        f"Sure!\n```json\n{REVIEW}\n```\nHope that helps {{really}}.",
        f'{{"level": "info"}}\n[warn] {{"open\n{REVIEW}\n{{"done": true}}',
        f"If all is well I print {CLEAN}.\n{REVIEW}\nOtherwise {CLEAN}",
        '<think>{"findings": [{"severity": "P0", "title": "draft"}]}</think>' + REVIEW,
        json.dumps({"findings": [FAULT | {"severity": " p2", "line": None, "probe": ""}]}),
        json.dumps({"findings": [FAULT | {"id": "F1", "standing": "confirmed", "kind": "check"}]}),
    ],
)
def test_a_review_is_read_among_other_text(text):
    assert parse_findings(text) == (Finding(**FAULT),)


def test_numbers_and_strings_stand_for_each_other():
    (found,) = parse_findings(json.dumps({"findings": [FAULT | {"line": "12", "expected": 0}]}))
    assert (found.line, found.expected) == (12, "0")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("LGTM", "LGTM"),
        ('{"findings": null}', "not a list"),
        ('{"findings": ["bad"]}', "not an object"),
        (json.dumps({"findings": [FAULT, FAULT | {"severity": "high"}]}), "finding 2"),
        ('{"findings": [{"title": "x"}]}', "severity"),
        (CLEAN + REVIEW[:-4], "cut off"),
        (f"{REVIEW[:-2]},]}}\nWith no fault it would be {CLEAN}", "malformed"),
        (f'{REVIEW}, {{"severity": "P0", "title": "Broken"}}]}}', "outside"),
        (f"{{'findings': [{{'Severity': 'p0: grave'}}]}} or else {CLEAN}", "outside"),
        pytest.param('{"a": ' * 5000, "no", id="deep"),
    ],
)
def test_an_unreadable_review_says_why(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_findings(text)


FINDINGS = st.lists(
    st.fixed_dictionaries(
        {"severity": st.sampled_from(["P0", "p1", "P4"]), "title": st.text('a中{"', min_size=1)},
        optional={"quote": st.text() | st.just(CLEAN), "line": st.integers() | st.text()},
    ),
    max_size=3,
    unique_by=lambda finding: finding["title"],
)


@given(FINDINGS, st.text("a}{ \n`"), st.data())
def test_a_review_is_read_whole_or_not_at_all(findings, chatter, data):
    text = json.dumps({"findings": findings})
    read = parse_findings(chatter + text + chatter)
    assert [(f.severity, f.title) for f in read] == [
        (f["severity"].upper(), f["title"]) for f in findings
    ]
    with pytest.raises(ValueError):
        parse_findings(chatter + text[: data.draw(st.integers(0, len(text) - 1))])


def test_a_command_reviewer_gets_four_keys():
    sent = json.loads(json.dumps(dossier_json(DOSSIER)))
    assert list(sent) == ["task", "diff", "evidence", "checklist"]
    assert (sent["task"], sent["diff"]) == (DOSSIER.task.text, DIFF)
    assert [check["command"] for check in sent["evidence"]["checks"]] == ["pytest"]


def test_a_reviewer_reads_and_runs_but_cannot_edit_and_may_report_through_a_tool(tmp_path):
    (tmp_path / "a.py").write_text("x = 2\n")
    steps = (uses("read", path="a.py"), uses("run", command="echo ran"))
    wrong = (uses("write", path="a.py", content=""), uses("report", findings="none"))
    model = Script(*steps, *wrong, uses("report", findings=[FAULT]))
    assert review(model, tmp_path) == (Finding(**FAULT),)
    heard = [model.heard(number) for number in range(1, 5)]
    for text, words in zip(heard, ("x = 2", "ran", "no tool 'write'", "not a list"), strict=True):
        assert words in text


@pytest.mark.parametrize(
    ("reply", "agrees"),
    [
        ({"must_pass": True}, True),
        ({"must_pass": False}, False),
        ({"must_pass": "maybe"}, False),
        ("Yes", False),
        (says({"must_pass": True}, prompt_cut=True), False),
    ],
)
def test_only_a_plain_yes_from_the_oracle_is_a_second_source(reply, agrees):
    assert must_pass(Script(reply), Task.of("Write add()."), "assert add(4, -3) == 1") is agrees
