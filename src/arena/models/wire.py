"""What the dialects have in common."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from arena.core.chat import Message, Request
from arena.core.text import estimate_tokens


@dataclass(frozen=True)
class Tokens:
    """`input` includes what was read from the provider's cache or written to it."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Parsed:
    """A count of 0 in `tokens` means that the server gave none."""

    message: Message
    tokens: Tokens
    cut_off: bool


def encode(body: dict[str, Any]) -> bytes:
    # A file name that is not UTF-8 leaves lone surrogates in text.
    return json.dumps(body, ensure_ascii=False).encode(errors="replace")


def clean(text: str) -> str:
    return text.encode(errors="replace").decode()


def count(value: float | None) -> int:
    return int(value) if value is not None and 0 < value < 10**10 else 0


def arguments_of(text: str) -> dict[str, Any]:
    """Servers reject a history whose tool arguments are not an object, even their own model's."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def asking_for_json(request: Request) -> tuple[Message, ...]:
    """Put the schema in the prompt, for a server that will not enforce it."""
    ask = f"Give your final answer as json that fits this schema:\n{json.dumps(request.schema)}"
    messages = request.messages
    if messages and messages[0].role == "system":
        return (replace(messages[0], text=f"{messages[0].text}\n\n{ask}"), *messages[1:])
    return (Message("system", ask), *messages)


def estimated(request: Request, parsed: Parsed) -> Tokens:
    """Fill in the counts that the server left out, so that the budget still binds."""
    tokens, message = parsed.tokens, parsed.message
    if not tokens.input:
        tools = "".join(f"{t.name}{t.description}{t.parameters}" for t in request.tools)
        tokens = Tokens(request.estimated_tokens + estimate_tokens(tools), tokens.output)
    if not tokens.output:
        written = [message.text, *(call.arguments for call in message.tool_calls)]
        written += map(str, message.echo.values())
        tokens = replace(tokens, output=estimate_tokens("".join(written)))
    return tokens


def prompt_was_cut(request: Request, reported: int) -> bool:
    # No context window is this small: the server counts only what its cache lacked, or nothing.
    if reported < 512:
        return False
    # A low estimate, as tokenizers pack indentation, rules of dashes and Chinese tightly.
    text = re.sub(r"(\W)\1+", r"\1", "".join(message.text for message in request.messages))
    narrow = len(text.encode("ascii", "ignore"))
    least = narrow / 4 + (len(text) - narrow) / 2
    at_a_window = any(abs(reported - 2**power) <= 4 for power in range(10, 19))
    return least > 2048 and reported < least * (0.85 if at_a_window else 0.5)
