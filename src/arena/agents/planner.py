"""Asks for a graph of subtasks, and accepts only one that can be carried out."""

import graphlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from arena.agents import asking, prompts
from arena.agents.structured import array, as_text, last_object, record, string
from arena.core.chat import Message, Model, Request
from arena.core.events import MAIN, Planned, Subtask
from arena.core.plan import waves
from arena.core.task import Task
from arena.core.text import one_line

MOST_SUBTASKS = 12
MOST_SMALL_SUBTASKS = 4


@dataclass(frozen=True)
class Setback:
    """Why a plan is sent back."""

    plan: tuple[Subtask, ...]
    finished: tuple[Subtask, ...]
    failed: dict[Subtask, str]

    def __str__(self) -> str:
        states = dict.fromkeys(self.finished, "done")
        states |= {one: f"FAILED: {why}" for one, why in self.failed.items()}
        rows = (
            f"- {one.id}: {one.goal}\n  check: {one.check}\n  {states.get(one, 'not begun')}"
            for one in self.plan
        )
        return prompts.REPLAN.format(rows="\n".join(rows))


def plan(
    model: Model,
    role: str,
    task: Task,
    files: Sequence[str],
    checks: Sequence[str],
    roles: Sequence[str],
    may_choose_phases: bool = True,
    setback: Setback | None = None,
) -> Planned:
    small = asking.is_small(model)
    may_choose_phases &= not small
    limit = asking.reply_limit(model, small=700)
    rules = (prompts.SMALL_PLAN if small else prompts.PLAN).format(
        most=MOST_SMALL_SUBTASKS if small else MOST_SUBTASKS, language=asking.language(task)
    )
    rules += prompts.CHOOSE_PHASES if may_choose_phases else ""
    room = min(asking.room(model, limit), 1600 if small else 40_000)
    lists = {"Files in the project": files, "Checks on the whole": checks}
    if not small:
        lists["Roles"] = roles
    question = asking.paragraphs(
        *(f"{name}:\n" + asking.fit("\n".join(v), room // 8) for name, v in lists.items() if v),
        *asking.materials(task, room // 3),
        prompts.TASK.format(text=asking.fit(task.text, room // 4)),
        asking.fit(str(setback), room // 6) if setback else "",
    )
    messages = (*asking.system(model, role, rules), Message("user", question))
    fault, schema = "", _schema(small, may_choose_phases)
    for attempt in range(2):
        request = Request(messages, limit, 0.4 * attempt, attempt, schema=schema)
        reply = model.complete(request)
        try:
            if reply.cut_off or reply.prompt_cut:
                raise ValueError(f"the {'reply' if reply.cut_off else 'prompt'} was cut off")
            return parse_plan(reply.text, roles, may_choose_phases)
        except ValueError as error:
            fault = str(error)
        if reply.text.strip() and not reply.cut_off:
            messages += (reply.message,)
        messages += (Message("user", prompts.BAD_PLAN.format(fault=fault)),)
    return Planned(problem=fault)


def parse_plan(text: str, roles: Sequence[str], may_choose_phases: bool = True) -> Planned:
    """Parse a plan, or raise ValueError in words that the planner can act on."""
    found = last_object(text, "subtasks")
    if found is None or not isinstance(found["subtasks"], list):
        raise ValueError('there is no well-formed {"subtasks": [...]} object')
    if may_choose_phases and as_text(found.get("phases")).lower() == "true":
        return Planned(phases=True)
    if not 1 <= (count := len(found["subtasks"])) <= MOST_SUBTASKS:
        raise ValueError(f"it has {count} subtasks, and must have 1 to {MOST_SUBTASKS}")
    subtasks = tuple(_subtask(item, roles) for item in found["subtasks"])
    _check_graph(subtasks)
    return Planned(subtasks=subtasks)


def _subtask(item: object, roles: Sequence[str]) -> Subtask:
    if not isinstance(item, dict):
        raise ValueError("a subtask is not an object")
    name = _slug(as_text(item.get("id")))
    if not 0 < len(name) <= 40:
        raise ValueError("each id must be 1 to 40 letters a-z, digits or hyphens")
    if not (goal := as_text(item.get("goal")).strip()):
        raise ValueError(f"subtask {name} has no goal")
    role = as_text(item.get("role")).strip()
    return Subtask(
        id=name,
        goal=goal,
        files=tuple(dict.fromkeys(map(_path, _texts(item.get("files"))))),
        role=role if role in roles else "",
        check=as_text(item.get("check")).strip(),
        after=tuple(dict.fromkeys(map(_slug, _texts(item.get("after"))))),
    )


def _texts(value: object) -> list[str]:
    texts = (as_text(item).strip() for item in (value if isinstance(value, list) else [value]))
    return [text for text in texts if text]


def _slug(text: str) -> str:
    slug = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
    # An id becomes a scope in the journal, where this one is taken.
    return f"{slug}-part" if slug == MAIN else slug


def _path(text: str) -> str:
    path = PurePosixPath(text.replace("\\", "/"))
    outside = path.is_absolute() or re.match(r"~|[A-Za-z]:", text) or not path.parts
    private = {"..", ".git", ".arena"} & {part.lower() for part in path.parts}
    if outside or private or not text.isprintable():
        raise ValueError(f"{one_line(text, 80)!r} is not a relative path inside the project")
    return str(path)


def _check_graph(subtasks: Sequence[Subtask]) -> None:
    ids = [subtask.id for subtask in subtasks]
    for subtask in subtasks:
        if ids.count(subtask.id) > 1:
            raise ValueError(f"the id {subtask.id} is used twice")
        if unknown := [name for name in subtask.after if name not in ids]:
            raise ValueError(f"{subtask.id} comes after {unknown[0]!r}, which is not a subtask")
    try:
        waves(subtasks)
    except graphlib.CycleError as error:
        raise ValueError(f"it has a cycle: {' -> '.join(error.args[1])}") from None


def _schema(small: bool, may_choose_phases: bool) -> dict[str, Any]:
    if small:
        # A weak model's checks and dependencies are wrong, and it asks for phases every time.
        brief = record(id=string(20), files=array(string(60), 2, 1), goal=string(240))
        return record(subtasks=array(brief, MOST_SMALL_SUBTASKS, 1))
    subtask = record(
        id=string(40),
        goal=string(1500),
        files=array(string(200), 30),
        role=string(100),
        check=string(500),
        after=array(string(40), MOST_SUBTASKS),
    )
    if not may_choose_phases:
        return record(subtasks=array(subtask, MOST_SUBTASKS, 1))
    return record(subtasks=array(subtask, MOST_SUBTASKS), phases={"type": "boolean"})
