"""Cuts a Markdown prompt by section to fit a model."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from arena.core.text import estimate_tokens

_FENCE = re.compile(r"\s*(`{3,}|~{3,})(.*)")
_BREAK = re.compile(r"(?<=[.!?])(?= )|(?<=[。！？\n])")


@dataclass(frozen=True)
class Section:
    """Holds a section's text, which starts with its heading. The opening has no heading."""

    heading: str
    text: str


def marked_lines(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each line, and whether it belongs to a fenced block."""
    fence = ""
    for line in text.split("\n"):
        mark = _FENCE.match(line)
        yield line, bool(fence or mark)
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence) and not mark[2].strip():
            fence = ""


def split(text: str, marks: tuple[str, ...] = ("## ",)) -> list[Section]:
    """Return the opening, which may be empty, then each section whose heading has such a mark."""
    parts: list[tuple[str, list[str]]] = [("", [])]
    for line, fenced in marked_lines(text):
        if not fenced and line.startswith(marks):
            parts.append((line.lstrip("#").strip().casefold() or "#", []))
        parts[-1][1].append(line.rstrip())
    return [Section(heading, "\n".join(lines).strip()) for heading, lines in parts]


def without_code(text: str) -> str:
    return "\n".join(line for line, fenced in marked_lines(text) if not fenced)


def join(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))


def cost(text: str) -> int:
    """Count a part's tokens, with the blank line that joins it to the next."""
    return estimate_tokens(text) + 1 if text else 0


def shorten(text: str, tokens: int) -> str:
    """Keep the start of the text, up to the last whole sentence that fits if there is one."""
    if estimate_tokens(text) <= tokens:
        return text
    kept = ""
    for sentence in _BREAK.split(text):
        if estimate_tokens(kept + sentence) > tokens:
            break
        kept += sentence
    if not kept.strip():
        kept = text[: max(tokens, 0) * 4]
        while kept and estimate_tokens(kept) > tokens:
            kept = kept[:-1]
    return kept.rstrip()


def fit(openings: list[str], sections: list[str], tokens: int) -> str:
    """Keep every opening, shortening the first if need be, then whole sections while they fit."""
    first, rest = openings[0], join(openings[1:])
    core = shorten(join([shorten(first, max(tokens - cost(rest), tokens // 2)), rest]), tokens)
    kept = [core]
    room = tokens - cost(core)
    for section in sections:
        if cost(section) <= room:
            kept.append(section)
            room -= cost(section)
    return join(kept)
