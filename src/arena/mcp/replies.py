"""Shapes results for an agent: within its client's limit on size, and with no way to waive."""

import json
from typing import Any

from arena.core.result import Result
from arena.core.task import Task
from arena.core.text import estimate_tokens, excerpt
from arena.integrations.waivers import without_waivers

Json = dict[str, Any]
# Claude Code warns at 10,000 tokens and refuses 25,000. A reply travels as text and as structure.
_MOST_TOKENS = 5000
# Items to a list and characters to a text, tried in turn until the reply fits.
_CUTS = ((200, 16_000), (50, 12_000), (20, 8000), (10, 4000), (10, 1000), (5, 400), (2, 200))


def of_result(result: Result, task: Task, *, is_running: bool = False) -> Json:
    data = result.to_json()
    data["message"] = without_waivers(result.message)
    data["notes"] = list(filter(None, map(without_waivers, result.notes)))
    # What blocks comes first, so that a cut takes the rest.
    data["findings"] = sorted(
        data["findings"],
        key=lambda one: (one["standing"] in ("dropped", "refuted"), one["severity"]),
    )
    for finding in data["findings"]:
        for name in ("title", "expected"):
            finding[name] = finding[name] and without_waivers(finding[name])
    for question in data["questions"]:
        question["text"] = without_waivers(question["text"])
    if is_running:
        return {**data, "running": True, "message": task.say("hook.still_going", run=result.run)}
    if result.questions:
        data["message"] = task.say("hook.ask_the_user", run=result.run)
    return data


def fitted(data: Json) -> Json:
    """Shorten lists and texts until the reply fits. `left_out` counts what each list has lost."""
    reply = data
    for items, characters in _CUTS:
        if estimate_tokens(json.dumps(reply, ensure_ascii=False, indent=2)) <= _MOST_TOKENS:
            break
        left_out: dict[str, int] = {}
        reply = _cut(data, "", items, characters, left_out)
        reply["left_out"] = left_out
    return reply


def _cut(value: Any, path: str, items: int, characters: int, left_out: dict[str, int]) -> Any:
    if isinstance(value, dict):
        return {
            name: _cut(inner, f"{path}.{name}".lstrip("."), items, characters, left_out)
            for name, inner in value.items()
        }
    if isinstance(value, list | tuple):
        if len(value) > items:
            left_out[path] = left_out.get(path, 0) + len(value) - items
        return [_cut(inner, path, items, characters, left_out) for inner in value[:items]]
    return excerpt(value, characters) if isinstance(value, str) else value
