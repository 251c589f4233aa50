"""Answers a task of the simple tier in one model call."""

from dataclasses import replace

from arena.agents import asking, prompts
from arena.core.chat import Message, Model, Reply, Request
from arena.core.errors import UsageError
from arena.core.task import Task
from arena.core.text import without_thoughts


def answer(model: Model, role: str, task: Task, *, attempt: int, problem: str) -> Reply:
    """Ask for an answer. `problem` is the gate's objection to the last try, if there was one."""
    attached = [prompts.MATERIAL.format(name=m.name, text=m.text) for m in task.materials]
    retry = prompts.RETRY_ANSWER.format(problem=problem) if problem else ""
    question = Message("user", asking.paragraphs(*attached, task.text, retry))
    request = Request(
        (*asking.system(model, role), question),
        max_tokens=asking.reply_limit(model, small=2000 if problem else 1000),
        temperature=asking.temperature(max(1, attempt - 1) if problem else 0),
        seed=attempt,
    )
    room = model.abilities.context_tokens - request.max_tokens
    if request.estimated_tokens > room:
        # Nobody reviews this answer, so it must not rest on part of the material.
        raise UsageError(
            f"The task and its material have about {request.estimated_tokens:,} tokens, "
            f"and {model.spec} can read {room:,}",
            "Attach less, or choose a model with a larger context",
        )
    reply = model.complete(request)
    return replace(reply, message=replace(reply.message, text=without_thoughts(reply.text)))
