"""Parses the lines of JSON that each agent program prints as it works.

The formats belong to others and grow, so whatever is unknown or misshapen is passed over.
Only a program's own closing event makes a turn complete.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace

from arena.agents.external.command import MAX_OUTPUT_BYTES
from arena.agents.external.turns import Turn
from arena.agents.structured import as_text
from arena.core.budget import Usage

_SUBJECTS = ("command", "file_path", "path", "dir_path", "pattern", "url", "query", "description")
_NO_REASON = "it reported an error and gave no reason"
_LARGEST = 10**12


class Transcript:
    def __init__(self, turn: Turn, note: Callable[[str], None]) -> None:
        self.turn = turn
        self.is_closed = False
        # The last error that it mentioned, which explains an end without a closing event.
        self.complaint = ""
        self._note = note
        self._line = bytearray()

    def feed(self, chunk: bytes) -> None:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._line += end
            self.flush()
        if len(self._line) <= MAX_OUTPUT_BYTES:
            self._line += rest

    def flush(self) -> None:
        line, self._line = self._line, bytearray()
        try:
            event = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            return
        self.read(_text(event, "type"), event)

    def read(self, kind: str, event: object) -> None:
        raise NotImplementedError

    def note(self, text: str) -> None:
        if text.strip():
            self._note(text)

    def note_tool(self, name: str, arguments: object) -> None:
        self.note(_call(name, arguments))


class Claude(Transcript):
    _INPUTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    _MODEL_INPUTS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")

    def __init__(self, turn: Turn, note: Callable[[str], None]) -> None:
        super().__init__(turn, note)
        # By message, since each block of one is an event that repeats its usage.
        self._replies: dict[str, Usage] = {}

    def read(self, kind: str, event: object) -> None:
        if kind == "assistant":
            self._reply(_at(event, "message"))
        elif kind == "result":
            self._close(event)
        elif _text(event, "subtype") == "api_retry":
            self.complaint = _text(event, "error")
            self.note(f"Retrying: {self.complaint}")

    def _reply(self, message: object) -> None:
        for block in _items(message, "content"):
            if _text(block, "type") == "tool_use":
                self.note_tool(_text(block, "name"), _at(block, "input"))
            self.note(_text(block, "text"))
        used = _usage(_at(message, "usage"), self._INPUTS, "output_tokens")
        self._replies[_text(message, "id")] = used
        self.turn.usage = sum(self._replies.values(), Usage())

    def _close(self, event: object) -> None:
        self.is_closed, turn = True, self.turn
        turn.said = _text(event, "result")
        turn.cut_off = _text(event, "subtype").startswith("error_max_")
        # `subtype` says "success" after an API error too.
        if _at(event, "is_error") and not turn.cut_off:
            errors = "; ".join(map(as_text, _items(event, "errors")))
            turn.failure = turn.said or errors or _NO_REASON
        for denial in _items(event, "permission_denials"):
            turn.denied.append(_call(_text(denial, "tool_name"), _at(denial, "tool_input")))
            self.note(f"Denied: {turn.denied[-1]}")
        # `usage` leaves out subagents, and is empty when the turn was cut off.
        models = [
            _usage(m, self._MODEL_INPUTS, "outputTokens") for m in _items(event, "modelUsage")
        ]
        used = sum(models, Usage()) if models else None
        used = used or _usage(_at(event, "usage"), self._INPUTS, "output_tokens")
        cost = _number(event, "total_cost_usd")
        turn.usage = replace(used, calls=max(1, len(self._replies)), cost=cost)


class Codex(Transcript):
    def read(self, kind: str, event: object) -> None:
        if kind in ("item.started", "item.completed"):
            self._item(_at(event, "item"), kind == "item.completed")
        elif kind == "error":
            self.complaint = _text(event, "message")
            self.note(self.complaint)
        elif kind == "turn.completed":
            self.is_closed = True
            self.turn.usage = _usage(_at(event, "usage"), ("input_tokens",), "output_tokens")
        elif kind == "turn.failed":
            self.is_closed = True
            self.turn.failure = _text(event, "error", "message") or _NO_REASON

    def _item(self, item: object, is_done: bool) -> None:
        match _text(item, "type"), is_done:
            case "agent_message", True:
                self.turn.said = _text(item, "text")
                self.note(self.turn.said)
            case "file_change", True:
                for change in _items(item, "changes"):
                    self.note_tool(_text(change, "kind"), change)
            case "command_execution", False:
                self.note(_text(item, "command"))
            case "mcp_tool_call", False:
                self.note_tool(_text(item, "tool"), _at(item, "arguments"))


class Gemini(Transcript):
    def read(self, kind: str, event: object) -> None:
        turn = self.turn
        if kind == "message" and _text(event, "role") == "assistant":
            turn.said = (turn.said + _text(event, "content"))[-MAX_OUTPUT_BYTES:]
        elif kind == "tool_use":
            self.note(turn.said)
            turn.said = ""
            self.note_tool(_text(event, "tool_name"), _at(event, "parameters"))
        elif kind == "error":
            self.complaint = _text(event, "message")
            self.note(self.complaint)
        elif kind == "result":
            self._close(event)

    def _close(self, event: object) -> None:
        self.is_closed, turn = True, self.turn
        self.note(turn.said)
        turn.usage = _usage(_at(event, "stats"), ("input_tokens",), "output_tokens")
        turn.cut_off = _text(event, "error", "type") == "FatalTurnLimitedError"
        if _text(event, "status") != "success" and not turn.cut_off:
            turn.failure = _text(event, "error", "message") or self.complaint or _NO_REASON


def _call(tool: str, arguments: object) -> str:
    subject = next(filter(None, (_text(arguments, key) for key in _SUBJECTS)), "")
    return f"{tool} {subject}"


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: object, *keys: str) -> str:
    found = _at(value, *keys)
    return as_text(found) if isinstance(found, str) else ""


def _items(value: object, key: str) -> list[object]:
    found = _at(value, key)
    if isinstance(found, dict):
        return list(found.values())
    return found if isinstance(found, list) else []


def _number(value: object, key: str) -> float | None:
    found = _at(value, key)
    return float(found) if isinstance(found, int | float) and 0 <= found <= _LARGEST else None


def _usage(counts: object, inputs: Iterable[str], output: str) -> Usage:
    read = sum(int(_number(counts, key) or 0) for key in inputs)
    # Each agent has its own name for the input that came from the cache.
    names = ("cache_read_input_tokens", "cacheReadInputTokens", "cached_input_tokens", "cached")
    cached = max(int(_number(counts, name) or 0) for name in names)
    return Usage(1, read, int(_number(counts, output) or 0), None, min(cached, read))
