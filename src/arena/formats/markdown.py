"""Escapes text for Markdown, and matches fenced blocks."""

import re

from arena.core.text import printable

FENCED = r"(?s)```.*?```"


def plain(text: str) -> str:
    """Escape text as one line in which nothing is markup. An underscore within a word never is."""
    line = " ".join(printable(text).split())
    line = line.replace("&", "&amp;").replace("<", "&lt;")
    line = re.sub(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|^[#>+=-]", r"\\\g<0>", line)
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", line)


def code(text: str) -> str:
    line = " ".join(printable(text).split())
    ticks = _ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def fenced(text: str, language: str = "text") -> str:
    shown = printable(text).rstrip("\n")
    ticks = _ticks(shown, 3)
    return f"{ticks}{language}\n{shown}\n{ticks}"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
