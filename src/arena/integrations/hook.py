"""Handles Claude Code's hooks: follows an agent's work, and judges it when the agent stops."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena.core.errors import ArenaError
from arena.core.task import Task
from arena.integrations.hook_call import TOOL_EVENTS, HookCall
from arena.integrations.hook_marks import Marks
from arena.integrations.hook_session import Session
from arena.settings import Home
from arena.workspace.project import Project
from arena.workspace.store import Store

Reply = dict[str, Any]
# `arena answer` where a shell would run it, and not where a file's text merely names it.
_ANSWERING = re.compile(
    r"(?:^|[;&|(]|\s-m|\b(?:run|uvx|env|exec)|-c\s['\"])[ \t]*"
    r"(?:\w+=\S{0,200} +){0,9}(?:\S{0,200}/)?arena\s+answer\b",
    re.MULTILINE,
)


def answer(call: HookCall, flags: Mapping[str, Any]) -> Reply:
    """Build the hook's reply. Arena's own errors go to the user and never block the agent."""
    # Inside a run, the agent is a solver or a reviewer, and the run itself judges the work.
    if "ARENA_ROUND" in os.environ:
        return {}
    event = call.hook_event_name
    if event == "PreToolUse" and _ANSWERING.search(str(call.tool_input.get("command", ""))):
        return _denial()
    try:
        if event in TOOL_EVENTS:
            _follow(call)
        elif event in ("SessionStart", "UserPromptSubmit", "Stop"):
            return _on_turn_event(call, flags)
    except ArenaError as error:
        # The stop will meet the same trouble, and say so once.
        return {} if event in TOOL_EVENTS else unjudged(str(error))
    return {}


def unjudged(why: str, task: Task | None = None) -> Reply:
    return {"systemMessage": (task or Task("")).say("hook.unjudged", why=why)}


def _denial() -> Reply:
    reason = Task("").say("hook.only_user_answers")
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def _follow(call: HookCall) -> None:
    store = Store(_project(call))
    marks = Marks(Home.find(), store, call.session_id)
    with marks.locked():
        session = Session(store, marks, call)
        session.on_tool()
        session.save()


def _on_turn_event(call: HookCall, flags: Mapping[str, Any]) -> Reply:
    # Every tool call waits for the hook, and needs none of this.
    from arena.integrations import hook_verdict

    store, event = Store(_project(call)), call.hook_event_name
    marks = Marks(Home.find(), store, call.session_id)
    with marks.locked():
        if event == "SessionStart" and marks.read():
            return {}
        session = Session(store, marks, call)
        hook_verdict.take_in_approval(store, session)
        if event == "UserPromptSubmit":
            session.on_prompt()
        elif event == "Stop":
            session.on_stop()
        mark = session.save()
        # The work is not finished while a subagent goes on. Its end wakes the session again.
        if event != "Stop" or any(task.type in ("subagent", "workflow") for task in call.in_flight):
            return {}
        # If judging fails or is killed, the turn ends, and the user's next edits are theirs.
        marks.write(replace(mark, is_working=False))
    result, mark = hook_verdict.judge(store, mark, flags)
    with marks.locked():
        marks.write(mark)
    if result is None:
        return {}
    if result.status == "error":
        return unjudged(result.message, Task.of(mark.task))
    return hook_verdict.reply(store, result, mark)


def _project(call: HookCall) -> Project:
    """Find the session's project. The agent's `cd` must not choose it, or where checks run."""
    cwd = Path(call.cwd)
    project = Project.find(Path(os.environ.get("CLAUDE_PROJECT_DIR") or cwd))
    if project.common_dir and cwd.is_dir():
        here = Project.find(cwd)
        if here.common_dir == project.common_dir and here.root != project.root:
            # The session has moved to another worktree.
            return replace(here, folder=project.folder)
    return project
