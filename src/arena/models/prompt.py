"""Reshapes a prompt so that any server's chat template accepts it."""

import json
from dataclasses import replace
from typing import Any

from arena.core.chat import Message, ToolCall


def clean(text: str) -> str:
    """Replace lone surrogates, as left by a file name that is not UTF-8."""
    return text.encode(errors="replace").decode()


def alternating(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Join a user's message to a user's or a tool's before it: many templates refuse that order."""
    joined: list[Message] = []
    for message in messages:
        if message.role == "assistant" and not (message.text.strip() or message.tool_calls):
            continue
        if joined and message.role == "user" and joined[-1].role in ("user", "tool"):
            last = joined.pop()
            text, images = f"{last.text}\n\n{message.text}", last.images + message.images
            message = replace(last, text=text, images=images)
        joined.append(replace(message, text=clean(message.text)))
    return tuple(joined)


def valid_arguments(call: ToolCall) -> str:
    """Give a call's arguments, or `{}` if they are no object, which servers would reject."""
    try:
        return call.arguments if isinstance(json.loads(call.arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


def without_system(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    return tuple(replace(m, role="user") if m.role == "system" else m for m in messages)


def asking_for_json(messages: tuple[Message, ...], schema: dict[str, Any]) -> tuple[Message, ...]:
    """Put the schema in the prompt, for a server that will not enforce it."""
    ask = f"Give your final answer as json that fits this schema:\n{json.dumps(schema)}"
    if messages and messages[0].role == "system":
        return (replace(messages[0], text=f"{messages[0].text}\n\n{ask}"), *messages[1:])
    return (Message("system", ask), *messages)
