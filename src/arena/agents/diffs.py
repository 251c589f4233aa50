"""Cut a diff into parts that each fit a model's context, losing no line."""

import re
from collections.abc import Iterator

from arena.core.text import estimate_tokens


def split_diff(diff: str, tokens: int) -> list[str]:
    parts = [""]
    for section in re.split(r"(?m)^(?=diff --git )", diff):
        for piece in _pieces(section, tokens):
            if parts[-1] and estimate_tokens(parts[-1] + piece) > tokens:
                parts.append("")
            parts[-1] += piece
    return parts


def _pieces(section: str, tokens: int) -> Iterator[str]:
    """One file's diff. Each piece repeats the header, so that the reviewer knows the file."""
    if estimate_tokens(section) <= tokens:
        yield section
        return
    header = section[: section.find("\n@@") + 1]
    if estimate_tokens(header) > tokens // 2:
        header = ""
    space = tokens - estimate_tokens(header)
    piece, size = "", 0
    # A character is at most one token, so even a minified line is cut small enough.
    for line in re.findall(rf"[^\n]{{1,{max(1, space - 1)}}}\n?|\n", section[len(header) :]):
        if piece and size + estimate_tokens(line) > space:
            yield header + piece
            piece, size = "", 0
        piece, size = piece + line, size + estimate_tokens(line)
    yield header + piece
