"""Builds the parts that all agents' requests share: opening, token budget and temperature."""

from arena.agents import prompts
from arena.core.chat import Message, Model
from arena.core.task import Task
from arena.core.text import estimate_tokens, excerpt

# A small model reads tens of tokens a second, so a long role would cost more than the work.
SMALL_ROLE_TOKENS = 60
# However short an answer is, the reasoning before it may be long. OpenAI advises 25,000 or more.
REPLY_TOKENS = 32_000
# Replies in a row that cannot be used: cut off, empty, or unreadable.
MOST_SLIPS = 3
# Beyond this a longer history costs more than it helps.
MOST_TOKENS = 80_000


def is_small(model: Model) -> bool:
    return model.abilities.small


def reply_limit(model: Model, small: int = REPLY_TOKENS) -> int:
    """Choose a reply's token limit, which leaves room in the window for a prompt."""
    window = model.abilities.context_tokens
    if own := model.abilities.reply_tokens:
        return min(own, window * 3 // 4)
    return min(small if is_small(model) else REPLY_TOKENS, window // 3)


def room(model: Model, reply: int) -> int:
    """Estimate the tokens that a prompt may have. Code runs a third above the estimate."""
    return (model.abilities.context_tokens - reply) * 7 // 10


def fit(text: str, tokens: int) -> str:
    """Shorten to about `tokens`. The text says where it was cut."""
    size = estimate_tokens(text)
    return text if size <= tokens else excerpt(text, max(0, len(text) * tokens // size - 40))


def system(model: Model, role: str, rules: str = "") -> tuple[Message, ...]:
    role = role.strip()
    role = _opening(role) if is_small(model) else fit(role, model.abilities.context_tokens // 8)
    text = paragraphs(role, rules)
    return (Message("system", text),) if text else ()


def _opening(role: str) -> str:
    if estimate_tokens(role) <= SMALL_ROLE_TOKENS:
        return role
    prose = [p for p in role.split("\n\n") if p.strip() and not p.lstrip().startswith("#")]
    first = " ".join((prose or [role])[0].split())
    if estimate_tokens(first) <= SMALL_ROLE_TOKENS:
        return first
    kept = first[: len(first) * SMALL_ROLE_TOKENS // estimate_tokens(first)]
    return kept[: max(kept.rfind(". "), kept.rfind("。")) + 1] or kept


def materials(task: Task, tokens: int) -> list[str]:
    """Render the attached texts. Short ones stay whole, and long ones share the room left."""
    shown = {}
    by_size = sorted(enumerate(task.materials), key=lambda pair: len(pair[1].text))
    for done, (place, material) in enumerate(by_size):
        text = fit(material.text, max(0, tokens) // (len(by_size) - done))
        tokens -= estimate_tokens(text)
        shown[place] = prompts.MATERIAL.format(name=material.name, text=text)
    return [shown[place] for place in sorted(shown)]


def language(task: Task) -> str:
    return prompts.LANGUAGES[task.language]


def temperature(retries: int) -> float:
    """Choose a temperature: zero on the first try, and higher with each retry."""
    return 0.0 if retries <= 0 else min(1.0, round(0.6 + 0.1 * retries, 1))


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
