"""Reads what Claude Code tells a hook."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from arena.core.errors import UsageError
from arena.core.text import one_line
from arena.formats.encoding import decode

TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
# Tools that change no file of the project. A tool that is not known may change any.
READING_TOOLS = (
    *("Read", "Glob", "Grep", "LS", "LSP", "WebFetch", "WebSearch", "ToolSearch"),
    *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput"),
    *("AskUserQuestion", "EnterPlanMode", "ExitPlanMode"),
)
# A subagent's own tool calls reach the hook one by one.
DELEGATING_TOOLS = ("Agent", "Task")
_FILE_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


@dataclass(frozen=True)
class BackgroundTask:
    id: str = ""
    type: str = ""
    status: str = "running"


@dataclass(frozen=True)
class HookCall:
    """The part of a hook's input that Arena reads."""

    hook_event_name: str = "Stop"
    session_id: str = ""
    cwd: str = "."
    prompt: str = ""
    transcript_path: str | None = None
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: dict[str, Any] = field(default_factory=dict)
    background_tasks: tuple[BackgroundTask, ...] | None = None

    @property
    def is_notification(self) -> bool:
        """Claude Code reports on a background task with a prompt that the user did not write."""
        return self.prompt.lstrip().startswith("<task-notification")

    @property
    def in_flight(self) -> list[BackgroundTask]:
        ended = ("completed", "failed", "killed", "stopped")
        return [task for task in self.background_tasks or () if task.status not in ended]


def read_call(data: bytes) -> HookCall:
    try:
        return msgspec.convert(json.loads(decode(data)), HookCall)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(
            f"The hook's input is not the JSON that Claude Code sends ({one_line(str(error))})",
            "Set the hook up with `arena hook install`; to judge by hand, run `arena verify`",
        ) from None


def written_file(tool: str, arguments: dict[str, Any], cwd: str, root: Path) -> str | None:
    """Name the one file that a tool call can change, from `root`. None if it can change any."""
    named = arguments.get("file_path") or arguments.get("notebook_path")
    if tool not in _FILE_TOOLS or not isinstance(named, str) or "\0" in named:
        return None
    file, top = Path(cwd, named).resolve(), root.resolve()
    return str(file.relative_to(top) if file.is_relative_to(top) else file)
