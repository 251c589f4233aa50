"""Tells whether two stretches of code differ only in comments and insignificant space."""

import re
from collections.abc import Sequence
from functools import lru_cache

from arena.trace import source

# Languages in which a line's indentation says what block it is in.
INDENTED = (".py", ".pyi", ".pyx", ".yml", ".yaml", ".hs", ".nim", ".coffee")
_LITERAL = r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_LONGEST_LINE = 2000


def means_the_same(path: str, old: Sequence[str], new: Sequence[str]) -> bool:
    (before, old_margins), (after, new_margins) = _read(old), _read(new)
    if before != after or not path.endswith(INDENTED):
        return before == after
    # A line that was split or joined has nothing to be compared with, but for its first part.
    return all(new_margins.get(start, margin) == margin for start, margin in old_margins.items())


def normalized(path: str, lines: Sequence[str]) -> list[str]:
    """Reduce lines to what matters of them, so that joined they match through a reformatting."""
    keeps_margin = path.endswith(INDENTED)
    return [code for line in lines if (code := _normalized(line, keeps_margin))]


# The versions of a file in many releases have most of their lines in common.
@lru_cache(maxsize=1 << 16)
def _normalized(line: str, keeps_margin: bool) -> str:
    if not line.strip() or source.is_comment(line):
        return ""
    margin = line[: len(line) - len(line.lstrip())]
    return f"\n{margin}{_bare(line)}\n" if keeps_margin else _bare(line)


def _read(lines: Sequence[str]) -> tuple[str, dict[int, str]]:
    """Return the code without its space, and each line's indentation by its offset in that."""
    code, margins = "", {}
    for line in lines:
        if line.strip() and not source.is_comment(line):
            margins[len(code)] = line[: len(line) - len(line.lstrip())]
            code += _bare(line)
    return code, margins


def _bare(line: str) -> str:
    """Remove space outside literals. Inside one, it may be what the fix is about."""
    parts = re.split(_LITERAL, line) if len(line) <= _LONGEST_LINE else [line]
    return "".join(part if at % 2 else source.squeezed(part) for at, part in enumerate(parts))
