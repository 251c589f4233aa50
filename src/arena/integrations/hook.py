"""Handles Claude Code's hooks: marks where an agent's work begins, and judges it when it stops."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from arena.core import wording
from arena.core.errors import ArenaError, UsageError
from arena.core.finding import Finding, upheld
from arena.core.result import Result
from arena.core.task import Task
from arena.core.text import excerpt, one_line
from arena.engine.storage.run_store import RunStore
from arena.formats.encoding import decode
from arena.integrations.hook_marks import Mark, Marks
from arena.settings import Home
from arena.workspace.project import Project
from arena.workspace.snapshot import snapshot, tree_at
from arena.workspace.store import Store

Reply = dict[str, str]
_MOST_FINDINGS = 6
_TASK_CHARACTERS = 20_000


@dataclass(frozen=True)
class HookCall:
    """The part of a hook's input that Arena reads."""

    hook_event_name: str = "Stop"
    session_id: str = ""
    cwd: str = "."
    prompt: str = ""


def read_call(data: bytes) -> HookCall:
    try:
        return msgspec.convert(json.loads(decode(data)), HookCall)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(
            f"The hook's input is not the JSON that Claude Code sends ({one_line(str(error))})",
            "Set the hook up with `arena hook install`; to judge by hand, run `arena verify`",
        ) from None


def answer(call: HookCall, flags: Mapping[str, Any]) -> Reply:
    """Build the hook's reply. Arena's own errors go to the user and never block the agent."""
    # Inside a run, the agent is a solver or a reviewer, and the run itself judges the work.
    if "ARENA_ROUND" in os.environ:
        return {}
    try:
        if call.hook_event_name == "Stop":
            return _stop(_project(call), call, flags)
        if call.hook_event_name in ("SessionStart", "UserPromptSubmit"):
            _begin(_project(call), call)
    except ArenaError as error:
        return _unjudged(str(error))
    return {}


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


def _begin(project: Project, call: HookCall) -> None:
    store = Store(project)
    marks = Marks(Home.find(), store, call.session_id)
    old, is_prompt = marks.read(), call.hook_event_name == "UserPromptSubmit"
    if old and not is_prompt:
        return
    tree, head = snapshot(store), project.revision("HEAD")
    mark = Mark(base=tree, turn=tree, head=head, task=call.prompt, is_open=is_prompt)
    # Work that was not approved does not become the base by outlasting its turn. A commit made
    # between turns is the user's way to accept it.
    if old and old.is_open and old.head == head and old.base != tree:
        mark = replace(mark, base=old.base, task=f"{old.task}\n\n{call.prompt}")
    task = excerpt(mark.task.encode(errors="replace").decode(), _TASK_CHARACTERS)
    marks.write(replace(mark, task=task))


def _stop(project: Project, call: HookCall, flags: Mapping[str, Any]) -> Reply:
    store = Store(project)
    marks, tree = Marks(Home.find(), store, call.session_id), snapshot(store)
    if mark := marks.read():
        mark = replace(mark, head=project.revision("HEAD"), is_open=tree != mark.base)
        marks.write(mark)
    base = mark.base if mark else tree_at(store, None, tree)
    if tree == base or (mark and tree == mark.turn):
        return {}
    task = Task.of(mark.task if mark else "")
    result = _verify(project, task, base, flags)
    if result.status == "error":
        return _unjudged(result.message)
    if result.status == "rejected":
        return {"decision": "block", "reason": _feedback(result, task)}
    if mark:
        marks.write(replace(mark, base=tree, turn=tree, is_open=False))
    return {"systemMessage": f"Arena: {wording.status(result.status, task)}. {result.message}"}


def _verify(project: Project, task: Task, base: str, flags: Mapping[str, Any]) -> Result:
    # Most calls end before this, and every prompt waits for one.
    from arena.engine.execution import execute
    from arena.engine.intake import Intake

    with RunStore.open(project.root / project.folder, create=True) as run_store:
        return execute(run_store, Intake(run_store, flags).verify(task, base))


def _unjudged(why: str) -> Reply:
    return {"systemMessage": f"Arena could not verify this work. {why}"}


def _feedback(result: Result, task: Task) -> str:
    standing = upheld(result.findings)
    standing.sort(key=lambda finding: (finding.standing != "confirmed", finding.severity))
    lines = [
        task.say("hook.rejected") + result.message,
        *(one_line(line, 400) for line in wording.test_lines(result.tests, task, most=5)),
        *map(_finding, standing[:_MOST_FINDINGS]),
        task.say("hook.next_step", run=result.run),
    ]
    return "\n".join(lines)


def _finding(finding: Finding) -> str:
    lines = [one_line(f"- {finding.severity} {wording.place(finding)} {finding.title}", 300)]
    for name in ("quote", "expected", "probe"):
        if value := getattr(finding, name):
            lines.append(f"  {name}: {one_line(value, 250)}")
    return "\n".join(lines)
