"""Reads a language that has no parser here. Only its constants are recognised."""

import re

from arena.checks.tampering.overfit.nodes import Lines, Node, Value
from arena.checks.tampering.overfit.values import number, unescape

_NUMBER = r"(?<![\w$.{<>&-])-?\d+(?:\.\d+)?(?![\w.>])"
_STRING = r"""(?:"(?:[^"\\$]|\\.)*"|'[^'$]*')"""
_COMMENT = r"\s*(#(?!define|undef)|//|/\*|\* |-- )"
_LONGEST = 400


def parse(text: str, lines: Lines) -> Node:
    rows = code_lines(text)
    constants = [
        Node("lit", at, at, value=_value(word))
        for at, row in enumerate(rows, 1)
        if lines.meet(at, at)
        for word in re.findall(f"{_STRING}|{_NUMBER}", row)
    ]
    return Node("block", 1, len(rows), constants)


def code_lines(text: str) -> list[str]:
    """Give the lines, with comments and lines of data left empty."""
    rows = text.split("\n")
    return ["" if len(row) > _LONGEST or re.match(_COMMENT, row) else row for row in rows]


def _value(word: str) -> Value:
    return unescape(word[1:-1]) if word[0] in "\"'" else number(word)
