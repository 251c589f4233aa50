"""Reads one turn of a session's transcript, for which files the agent can have changed."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from arena.integrations.hook_call import READING_TOOLS, HookCall, written_file

# Claude Code writes the transcript a little after the fact.
_READS, _PAUSE = 5, 0.2


@dataclass(frozen=True)
class _Block:
    type: str = ""
    text: str = ""
    name: str = ""
    input: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Message:
    content: str | tuple[_Block, ...] = ()


@dataclass(frozen=True)
class _Entry:
    type: str = ""
    message: _Message = _Message()

    @property
    def blocks(self) -> tuple[_Block, ...]:
        content = self.message.content
        return (_Block("text", content),) if isinstance(content, str) else content


def size(call: HookCall) -> int:
    with contextlib.suppress(OSError, ValueError):
        return Path(call.transcript_path).stat().st_size if call.transcript_path else 0
    return 0


def written_files(call: HookCall, start: int, root: Path) -> set[str] | None:
    """List all that the agent can have changed since `start`. None if that may be any file."""
    for _ in range(_READS):
        if not (entries := _entries(call, start)):
            return None
        if any(entry.type == "assistant" for entry in entries):
            files = set(_files(entries, call.cwd, root))
            return None if None in files else {file for file in files if file}
        time.sleep(_PAUSE)
    return None


def was_interrupted(call: HookCall, start: int) -> bool:
    """Tell whether the user broke off the agent's latest work. No hook is called for that."""
    for entry in reversed(_entries(call, start)):
        if entry.type == "assistant":
            return False
        if any(block.text.startswith("[Request interrupted by user") for block in entry.blocks):
            return True
    return False


def _files(entries: list[_Entry], cwd: str, root: Path) -> Iterator[str | None]:
    for block in (block for entry in entries for block in entry.blocks):
        if block.type == "tool_use" and block.name not in READING_TOOLS:
            yield written_file(block.name, block.input, cwd, root)


def _entries(call: HookCall, start: int) -> list[_Entry]:
    """Read the entries from `start`, or none if one is unreadable: it may be a tool call."""
    try:
        with Path(call.transcript_path or "").open("rb") as file:
            file.seek(start)
            whole_lines = file.read().rpartition(b"\n")[0]
        return msgspec.json.Decoder(_Entry).decode_lines(whole_lines)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError):
        return []
