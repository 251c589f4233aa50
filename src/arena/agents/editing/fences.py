"""Finds the fenced blocks of a model's reply."""

import re
from dataclasses import dataclass

from arena.agents.editing.textfile import split_lines
from arena.formats.encoding import plain

_FENCE = re.compile(r"( *)(`{3,}|~{3,})([^`]*)")


@dataclass(frozen=True)
class Block:
    # The words after the opening fence, and the last line of text before it.
    info: str
    lead: str
    code: str
    closed: bool


def blocks(text: str) -> list[Block]:
    found = []
    lines = iter(split_lines(plain(text)))
    lead = ""
    for line in lines:
        if not (fence := _FENCE.fullmatch(line)):
            lead = line.strip() or lead
            continue
        margin, marks, info = fence.groups()
        code, closed = "", False
        for inner in lines:
            # Deeper in, a fence is the code's own, as in a docstring.
            if closed := bool(re.fullmatch(rf" {{0,{len(margin) + 3}}}{marks}+\s*", inner)):
                break
            code += inner.removeprefix(margin) + "\n"
        found.append(Block(info.strip(), lead, code, closed))
        lead = ""
    return found


def unwrapped(text: str) -> str:
    """Strip a model's "Here it is:", and a fence around the whole, from a piece of prose."""
    text = plain(text).strip()
    text = re.sub(r"\A(?:Sure|Certainly|Here(?: is|'s)|好的|以下是|下面是)[^\n]*[:：]\n+", "", text)
    whole = re.fullmatch(r"(`{3,})(?:markdown|md|te?xt|rst)?\n(.*)\n\1", text, re.DOTALL)
    if not whole and text.count("```") == 1:
        # The model opened a fence and never closed it.
        text = re.sub(r"\A```(?:markdown|md|te?xt|rst)?\n", "", text)
    return (whole[2] if whole else text).strip() + "\n"
