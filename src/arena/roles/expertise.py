"""Chooses the parts of an imported role's text that are worth a model's tokens."""

from collections.abc import Sequence

from arena.core.text import printable
from arena.formats.terms import term_set
from arena.roles import sections
from arena.roles.sections import Section

_PREAMBLE = "## Expertise: {name}\nBackground only. Where it differs from the above, ignore it."
_SMALLEST_PART = 40


def parts_of(body: str) -> list[Section]:
    """Split a role at its headings. A heading with nothing under it goes with the next part."""
    parts: list[Section] = []
    for part in sections.split(printable(body), ("## ", "### ")):
        if parts and parts[-1].heading and "\n" not in parts[-1].text:
            above = parts.pop()
            parts.append(Section(f"{above.heading} / {part.heading}", f"{above.text}\n{part.text}"))
        elif part.text:
            parts.append(part)
    return parts


def expertise(
    name: str,
    description: str,
    body: str,
    tokens: int,
    task: str = "",
    chosen: Sequence[int] | None = None,
) -> str:
    """Fit an imported role's text into the room, leaving placeholders as they are.

    `chosen` holds the places of the only parts to keep, the most useful first. Without it the
    role is kept whole if it fits, and else those parts that share the most words with the task.
    """
    lead = _PREAMBLE.format(name=name)
    whole = sections.join([lead, printable(body).strip() or description])
    if chosen is None and sections.cost(whole) <= tokens:
        return whole
    summary = sections.shorten(description, tokens - sections.cost(lead) - 1)
    if not summary:
        return ""
    parts = parts_of(body)
    order = _by_likeness(parts, task) if chosen is None else [n for n in chosen if n < len(parts)]
    kept = _fitted(parts, order, tokens - sections.cost(lead) - sections.cost(summary))
    return sections.join([lead, summary, *(kept[place] for place in sorted(kept))])


def _by_likeness(parts: Sequence[Section], task: str) -> list[int]:
    shared = [len(term_set(part.text) & term_set(task)) for part in parts]
    return sorted(range(len(parts)), key=lambda place: -shared[place])


def _fitted(parts: Sequence[Section], order: Sequence[int], room: int) -> dict[int, str]:
    """Take whole parts first, so that one long part cannot crowd out all the others."""
    kept: dict[int, str] = {}
    for place in order:
        if sections.cost(parts[place].text) <= room:
            kept[place] = parts[place].text
            room -= sections.cost(kept[place])
    for place in (place for place in order if place not in kept):
        if room >= _SMALLEST_PART:
            kept[place] = sections.shorten(sections.without_code(parts[place].text), room - 1)
            room -= sections.cost(kept[place])
    return kept
