"""Gives a probe its second source: a call that sees the task and the probe, and not the code."""

from arena.agents import asking
from arena.agents.judging import prompts
from arena.agents.structured import last_object, record
from arena.core.chat import Message, Model, Request
from arena.core.task import Task


def must_pass(model: Model, task: Task, probe: str) -> bool:
    limit = asking.reply_limit(model, small=80)
    room = asking.room(model, limit)
    text = prompts.ORACLE_QUESTION.format(
        task=asking.fit(task.text, room // 2), probe=asking.fit(probe, room // 4)
    )
    messages = (
        Message("system", prompts.ORACLE),
        Message("user", asking.paragraphs(*asking.materials(task, room // 5), text)),
    )
    reply = model.complete(Request(messages, limit, schema=record(must_pass={"type": "boolean"})))
    found = None if reply.cut_off or reply.prompt_cut else last_object(reply.text, "must_pass")
    return found is not None and found["must_pass"] is True
