"""Asks a model for a task's tier when the trained classifier is unsure."""

from collections.abc import Sequence
from typing import cast, get_args

from arena.agents import asking, prompts
from arena.agents.structured import as_text, choice, last_object, record, string
from arena.core.chat import Message, Model, Request
from arena.core.task import Task, Tier


def classify(model: Model, role: str, task: Task, kinds: Sequence[str]) -> tuple[Tier, str] | None:
    """Ask for the tier and the kind. Return None if the reply does not give both."""
    limit = asking.reply_limit(model, small=48)
    text = asking.fit(task.text, 400 if asking.is_small(model) else asking.room(model, limit) // 2)
    messages = (
        *asking.system(model, role, prompts.CLASSIFY.format(kinds=", ".join(kinds))),
        Message("user", prompts.TASK.format(text=text)),
    )
    schema = record(tier=choice(*get_args(Tier)), kind=choice(*kinds) if kinds else string(20))
    reply = model.complete(Request(messages, limit, schema=schema))
    found = last_object(reply.text, "tier")
    if found is None or reply.cut_off or reply.prompt_cut:
        return None
    tier, kind = (as_text(found.get(name)).strip().lower() for name in ("tier", "kind"))
    if tier not in get_args(Tier) or (kinds and kind not in kinds):
        return None
    return cast(Tier, tier), kind
