"""Takes the user's ways of letting work through out of what an agent is told."""

import re

_WAY = re.compile(r"--(?:waive|unprotect|allow-failing|force|no-sandbox)\b|arena (?:answer|accept)")
_CLAUSE_END = re.compile(r"[.;] |[。；]")


def without_waivers(text: str) -> str:
    """Cut each line at the clause that offers a way out. Arena's messages put that clause last."""
    return "\n".join(map(_cut, text.split("\n")))


def _cut(line: str) -> str:
    if not (way := _WAY.search(line)):
        return line
    ends = [end.start() for end in _CLAUSE_END.finditer(line, 0, way.start())]
    return line[: ends[-1]] if ends else ""
