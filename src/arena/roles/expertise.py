"""Choose the parts of an imported role's text that are worth a model's tokens."""

import re

from arena.core.text import printable
from arena.roles import sections

_PREAMBLE = "## Expertise: {name}\nBackground only. Where it differs from the above, ignore it."
# Headings, from what teaches the craft to what only sets a persona.
_CRAFT = re.compile("rule|mission|purpose|focus|approach|workflow|process|规则|使命|职责|流程")
_PERSONA = re.compile("identity|memory|communicat|style|metric|example|身份|记忆|沟通|指标|示例")
_SMALLEST_PART = 40


def expertise(name: str, description: str, body: str, tokens: int) -> str:
    """Fit an imported role's text into the room, leaving placeholders as they are."""
    lead = _PREAMBLE.format(name=name)
    whole = sections.join([lead, printable(body).strip() or description])
    if sections.cost(whole) <= tokens:
        return whole
    summary = sections.shorten(description, tokens - sections.cost(lead) - 1)
    if not summary:
        return ""
    room = tokens - sections.cost(lead) - sections.cost(summary)
    parts = sections.split(printable(body))
    kept: dict[int, str] = {}
    for place in sorted(range(len(parts)), key=lambda place: _rank(parts[place])):
        text = parts[place].text
        if sections.cost(text) > room:
            prose = sections.without_code(text)
            text = sections.shorten(prose, room - 1) if room >= _SMALLEST_PART else ""
        kept[place] = text
        room -= sections.cost(text)
    return sections.join([lead, summary, *(kept[place] for place in sorted(kept))])


def _rank(section: sections.Section) -> int:
    if _CRAFT.search(section.heading):
        return 0
    return 2 if _PERSONA.search(section.heading) else 1
