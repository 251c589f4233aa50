"""Asks a model who should have caught a rejected fault, and for a check that would have."""

from collections.abc import Mapping
from dataclasses import dataclass

from arena.agents import asking
from arena.agents.structured import as_text, choice, last_object, nullable, record, string
from arena.core.chat import Message, Model, Request
from arena.core.task import Task

_RULES = """\
The user rejected work that had been approved. Reply in JSON, {"reviewer": ..., "check": ...}.
- reviewer: the id of the one reviewer whose duties cover the user's reason.
- check: a shell command, run in the project with no network, that fails on work with this fault \
and passes on work without it; null if no command can tell."""


@dataclass(frozen=True)
class Advice:
    reviewer: str
    check: str | None


def advise(
    model: Model, role: str, task: Task, diff: str, reason: str, duties: Mapping[str, str]
) -> Advice | None:
    limit = asking.reply_limit(model, small=40)
    # A small model reads slowly, and could not draft a check from the diff.
    room = 0 if asking.is_small(model) else min(asking.room(model, limit) // 3, 8000)
    question = asking.paragraphs(
        "Reviewers:\n" + "\n".join(f"- {id}: {duty}" for id, duty in duties.items()),
        f"Task: {asking.fit(task.text, room)}\n\nDiff:\n{asking.fit(diff, room)}" if room else "",
        f"The user's reason: {asking.fit(reason, 500)}",
    )
    check = nullable(string(500)) if room else {"type": "null"}
    schema = record(reviewer=choice(*duties), check=check)
    messages = (*asking.system(model, role, _RULES), Message("user", question))
    reply = model.complete(Request(messages, limit, schema=schema))
    found = None if reply.cut_off or reply.prompt_cut else last_object(reply.text, "reviewer")
    if found is None or (reviewer := as_text(found["reviewer"]).strip()) not in duties:
        return None
    return Advice(reviewer, as_text(found.get("check")).strip() or None)
