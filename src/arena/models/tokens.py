"""Counts the tokens of a call, where the server's own count is missing or suspect."""

import re
from dataclasses import dataclass, replace

from arena.core.chat import Request
from arena.core.text import estimate_tokens


@dataclass(frozen=True)
class Tokens:
    """`input` includes what was read from the cache or written to it. 0 means not reported."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


def count(value: object) -> int:
    return int(value) if isinstance(value, int | float) and 0 < value < 10**10 else 0


def estimated(request: Request, tokens: Tokens, written: str) -> Tokens:
    """Fill in the counts that the server left out, so that the budget still binds."""
    if not tokens.input:
        tools = "".join(f"{t.name}{t.description}{t.parameters}" for t in request.tools)
        tokens = Tokens(request.estimated_tokens + estimate_tokens(tools), tokens.output)
    return replace(tokens, output=tokens.output or estimate_tokens(written))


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
