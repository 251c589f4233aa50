"""Works out what a model can do, from its name and from what the user says of it."""

import re
from dataclasses import replace

from arena.core.chat import Abilities
from arena.settings.models import SeatSettings

_SEES = r"gpt-4o|gpt-4\.1|gpt-[5-9]|claude|gemini|vision|llava|vl\b"
# A model with fewer billions of parameters than this is small.
SMALL_BILLIONS = 7


def sees(name: str) -> bool:
    return re.search(_SEES, name.lower()) is not None


def billions(name: str) -> float | None:
    """Read the number of parameters from a name, if it gives one. Millions count as 0."""
    # A name that ends in `-1m` gives its window, not its size.
    size = re.search(r"[:-]e?(?:(\d+(?:\.\d+)?)b|\d{2,3}(?:\.\d+)?m)(?![a-z0-9])", name.lower())
    return float(size[1] or 0) if size else None


def overridden(guessed: Abilities, own: SeatSettings) -> Abilities:
    return replace(
        guessed,
        context_tokens=own.context_tokens or guessed.context_tokens,
        reply_tokens=own.reply_tokens,
        tools=guessed.tools if own.tool_calls is None else own.tool_calls,
        vision=guessed.vision if own.vision is None else own.vision,
        small=guessed.small if own.small is None else own.small,
    )
