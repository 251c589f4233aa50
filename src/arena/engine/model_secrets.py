"""Keeps secrets from a model, without changing the files that it rewrites."""

import json
from collections.abc import Callable
from dataclasses import replace

from arena.core.chat import Message, Reply, Request
from arena.system import secrets
from arena.system.secrets import Secrets


def complete_masked(request: Request, complete: Callable[[Request], Reply]) -> Reply:
    """Show each secret as a mask, and undo in the reply only the masks of this very request."""
    known = secrets.known()
    texts = [
        text for m in request.messages for text in (m.text, *(c.arguments for c in m.tool_calls))
    ]
    hidden = Secrets(known.found_in("\n".join([request.prefill, *texts])))
    if not hidden.values:
        return complete(request)
    messages = tuple(_changed(m, hidden.named, hidden.named) for m in request.messages)
    reply = complete(replace(request, messages=messages, prefill=hidden.named(request.prefill)))
    in_json = Secrets({name: json.dumps(value)[1:-1] for name, value in hidden.values.items()})
    return replace(reply, message=_changed(reply.message, hidden.unnamed, in_json.unnamed))


def _changed(message: Message, text: Callable[[str], str], code: Callable[[str], str]) -> Message:
    calls = tuple(replace(call, arguments=code(call.arguments)) for call in message.tool_calls)
    return replace(message, text=text(message.text), tool_calls=calls)
