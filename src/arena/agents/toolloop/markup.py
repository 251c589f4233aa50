"""Parses tool calls that arrive as text, because a server missed the model's own notation."""

import ast
import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from arena.agents.structured import as_text, objects
from arena.core.chat import ToolCall

# DeepSeek puts ｜DSML｜ before a tag's name, and others a namespace.
_TAG = r"(?:[｜|]+\s*DSML\s*[｜|]+\s*|\w+:)?"
_CALL = re.compile(
    rf"<{_TAG}(?:invoke\s+name=\"|function=)(\w+)\"?\s*>(.*?)</{_TAG}(?:invoke|function)>", re.S
)
_PARAMETER = re.compile(
    rf"<{_TAG}parameter(?:\s+name=\"|=)(\w+)[^>]*>\n?(.*?)\n?</{_TAG}parameter>", re.S
)
# The tool's name, where it stands just before an object of bare arguments.
_NAMED = re.compile(
    r"(?:<[｜|]tool▁sep[｜|]>(\w+)\s*```json|(\w+)<[｜|]tool▁sep[｜|]>|(\w+)\[ARGS\])\s*\Z"
)
_MARKUP = re.compile(
    rf"<{_TAG}(?:tool_calls?|function_calls?|tool_use)[ >]|<{_TAG}invoke\s+name=|<function="
    r"|<[｜|]+\s*(?:tool[▁_]|DSML|python_tag)|\[TOOL_CALLS\]"
    r"|\{\s*[\"']name[\"']\s*:\s*[\"']\w+[\"']\s*,\s*[\"']arguments[\"']\s*:"
)
# Some chat templates print the tools as Python dicts, and their models answer in kind.
_DICT = re.compile(
    r"(?m)^[ \t]*(?:<tool_call>\s*)?(\{\s*'name'(?s:.*?)\})\s*(?:^```|</tool_call>|\Z)"
)
_RESULT = re.compile(
    rf"<{_TAG}(?:tool_(?:response|result|output)|function_result)s?[ >]|<[｜|]tool▁output"
    r"|\[TOOL_RESULTS\]|^(?:Observation|Tool (?:result|output)|Result of \w+):",
    re.M | re.I,
)


def has_markup(text: str) -> bool:
    return bool(_MARKUP.search(text))


def before_calls(text: str) -> str:
    return _MARKUP.split(text, maxsplit=1)[0].partition("```")[0].rstrip()


def before_results(text: str) -> str:
    """Cut the text at the first tool result that the model made up, as the rest relies on it."""
    # The same words inside a call are its arguments, such as a file's content.
    inside = [match.span() for match in _CALL.finditer(text)]
    inside += [(start, end) for _, start, end in objects(text)]
    for match in _RESULT.finditer(text):
        if not any(start <= match.start() < end for start, end in inside):
            return text[: match.start()].rstrip()
    return text


def calls_in(text: str, names: Sequence[str]) -> tuple[ToolCall, ...]:
    text = before_results(text)
    found = list(_tagged(text)) or list(_as_json(text, names)) or list(_as_dicts(text, names))
    return tuple(ToolCall(f"text-{n}", name, given) for n, (name, given) in enumerate(found))


def _tagged(text: str) -> Iterator[tuple[str, str]]:
    for name, body in _CALL.findall(text):
        parameters = dict(_PARAMETER.findall(body))
        yield name, json.dumps(parameters) if parameters else body.strip()


def _as_json(text: str, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    for value, start, end in objects(text):
        if named := _NAMED.search(text[max(0, start - 80) : start]):
            yield named[1] or named[2] or named[3], text[start:end]
            continue
        yield from _as_call(value, names)


def _as_dicts(text: str, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    for source in _DICT.findall(text):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            yield from _as_call(dict(ast.literal_eval(source)), names)


def _as_call(value: dict[str, Any], names: Sequence[str]) -> Iterator[tuple[str, str]]:
    call = value["function"] if isinstance(value.get("function"), dict) else value
    name = call.get("name", call.get("tool"))
    keys = [key for key in ("arguments", "parameters", "input", "args") if key in call]
    if keys and name in names:
        yield str(name), as_text(call[keys[0]])
