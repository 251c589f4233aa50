"""Confirms a probe's expected value with a model call that sees the task and not the code."""

import ast
import json
import re
import warnings

from arena.agents import asking, prompts
from arena.agents.structured import as_text, last_object, nullable, record, string
from arena.core.chat import Message, Model, Request
from arena.core.finding import Finding
from arena.core.task import Task

MASK = "<VALUE>"
_COMPARISON = r"(?:[=!]==?|\bis|-eq|\s=|toBe\(|toEqual\()\s*\\?[\"']?\Z"
_LEAD_IN = r"(?s).*(?:==|\breturns?\b|\bshould be\b|返回|应为)\s*"


def predicts(model: Model, task: Task, finding: Finding) -> bool:
    """Tell whether the model, given only the task, predicts the value that the probe expects."""
    expected = (finding.expected or "").strip()
    probe = finding.probe or ""
    # "add(1, 1) == 2" and "it returns 2" both expect 2.
    if masked(probe, value := re.sub(_LEAD_IN, "", expected, count=1)):
        expected = value
    if not (question := masked(probe, expected)):
        # The value may stand there in another spelling, and reading it off would prove nothing.
        return False
    limit = asking.reply_limit(model, small=80, capable=8000)
    room = asking.room(model, limit)
    text = prompts.ORACLE_QUESTION.format(
        task=asking.fit(task.text, room // 2), probe=asking.fit(question, room // 4), mask=MASK
    )
    messages = (
        Message("system", prompts.ORACLE.format(mask=MASK)),
        Message("user", asking.paragraphs(*asking.materials(task, room // 5), text)),
    )
    reply = model.complete(Request(messages, limit, schema=record(value=nullable(string(200)))))
    if reply.cut_off or reply.prompt_cut:
        return False
    found = last_object(reply.text, "value")
    answer = as_text(found["value"]) if found else reply.text
    return bool(answer.strip()) and _same(_value(answer), _value(expected))


def masked(probe: str, expected: str) -> str:
    """Hide the expected value in a probe. Return an empty string if it is not there."""
    bare = expected.strip("`\"'")
    if not bare.strip():
        return ""
    spelling = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", bare)))
    hits = list(re.finditer(rf"(?<![\w.]){spelling}(?!\w|\.\d)", probe, re.IGNORECASE))
    if not hits:
        return ""
    # Before the comparison, the same value inside brackets is an input: add(2, 0) == 2.
    compared = [hit for hit in hits if re.search(_COMPARISON, probe[: hit.start()])]
    first = (compared or hits[-1:])[0].start()
    for hit in reversed(hits):
        before = probe[: hit.start()]
        if hit.start() >= first or before.count("(") <= before.count(")"):
            probe = before + MASK + probe[hit.end() :]
    return probe


def _value(text: str) -> object:
    text = text.strip().strip("`")
    for read in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                return read(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text


def _same(first: object, second: object) -> bool:
    return first == second and isinstance(first, bool) == isinstance(second, bool)
