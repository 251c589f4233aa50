"""Reads source code line by line, without knowing its language."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from arena.languages.paths import is_test

NAME = r"[A-Za-z_][A-Za-z0-9_]+"
_TOKEN = r"\w+|[<>=!]=|&&|\|\||<<|>>|\+\+|--|->|[^\w\s(){}\[\];,.]"
_KEYWORDS = """and bool break case char class const continue def default define do elif else endif
enum false for from func function goto if ifdef ifndef import in include int is let long new none
not null or return self sizeof static struct switch the this true unsigned var void while"""
_COMMENT = r"//|/\*|\*(\s|/|$)|#(?!\s*(if|el|endif|define|undef|include|pragma|\[))|<!--|-- "
# Tools for testing are not protected as tests are, but they are as seldom the fix.
_TEST_TOOLS = r"(^|/)(testing|fuzztest)/"
_PROSE = (
    r"(^|/)(docs?|man|releasenotes|Documentation)/|\.(md|rst|adoc|[1-9]|[1-9]\.in|po|lock)$"
    r"|(^|/)(?!CMakeLists|requirements)[^/]*\.txt$"
    r"|(^|/)(CHANGE|RELEASE|README|NEWS|TODO|THANKS|AUTHORS|KNOWN_BUGS)[A-Z_.\d-]*$"
)
_BUILD = r"(^|/)(Makefile[^/]*|CMakeLists.txt|configure.ac|\.\w+/.*)$|\.(gni?|m4|cmake|mk)$"
_DEFINITION = r"\s*((pub|async|export|public|private|protected|static)\s+)*(def|fn|func|function)\b"
_METHOD = (
    r"\s+(?!(if|for|while|switch|catch|else|return|do|try|with)\b)[\w<>:*&\[\], ]+ [*&]*\w+\([^;]*$"
)


@lru_cache(maxsize=1 << 16)
def tokens(line: str) -> frozenset[str]:
    """List names, numbers and operators. Brackets and separators say little."""
    return frozenset(re.findall(_TOKEN, line[:500]))


@lru_cache(maxsize=1)
def _keywords() -> frozenset[str]:
    return frozenset(_KEYWORDS.split())


def names(lines: Iterable[str]) -> set[str]:
    found = re.findall(NAME, "\n".join(lines))
    return {name for name in found if name.lower() not in _keywords()}


def is_compound(name: str) -> bool:
    """Tell whether a name is surely from the code, even in prose."""
    return bool(re.search(r"_|[a-z][A-Z]|^[A-Z]{3}", name))


def squeezed(line: str) -> str:
    return "".join(line.split())


def similarity(one: str, other: str) -> float:
    """Score two lines from 0 to 1. A line that was split or joined still resembles its parts."""
    first, second = tokens(one), tokens(other)
    shared = len(first & second)
    if not shared:
        return 0.0
    overall = 2 * shared / (len(first) + len(second))
    contained = shared / min(len(first), len(second)) if shared >= 3 else 0.0
    return max(overall, 0.8 * contained)


def is_comment(line: str) -> bool:
    return bool(re.match(_COMMENT, line.strip()))


def is_code(line: str) -> bool:
    """Tell whether a line is more than a blank, a comment, or structure such as `} else {`."""
    bare = tokens(line) - {"else", "endif", "#", ":", "try", "do", "end", "\\"}
    return bool(bare) and not is_comment(line)


def code_lines(lines: Sequence[str]) -> list[bool]:
    """Apply `is_code` for a whole file, where the inside of a block comment can be told too."""
    flags, inside = [], False
    for line in lines:
        flags.append(not inside and is_code(line))
        if "*/" in line:
            inside = False
        if line.lstrip().startswith("/*"):
            inside = "*/" not in line
    return flags


@lru_cache(maxsize=1 << 14)
def path_weight(path: str) -> float:
    """Score how likely a change to this file is to be the fix itself rather than its company."""
    if re.search(_PROSE, path):
        return 0.01
    if is_test(path) or re.search(_TEST_TOOLS, path):
        return 0.05
    return 0.3 if re.search(_BUILD, path) else 1.0


def enclosing(lines: Sequence[str], number: int) -> int | None:
    """Find the line that opens the function or top-level block around line `number`."""
    depth = 10**6
    for at in range(min(number, len(lines)), 0, -1):
        line = lines[at - 1].rstrip().expandtabs()
        indent = len(line) - len(line.lstrip())
        if not re.match(r"\s*[A-Za-z_]", line) or re.fullmatch(r"\w+:", line) or indent >= depth:
            if line.startswith("}") and at < number:
                return None
            continue
        opens = "{" in line or "".join(lines[at : at + 1]).strip() == "{"
        if not indent or re.match(_DEFINITION, line) or (opens and re.match(_METHOD, line)):
            return at
        depth = indent
    return None


def block_end(lines: Sequence[str], start: int) -> int:
    """Find the last line of the block that line `start` opens."""
    depth = len(lines[start - 1]) - len(lines[start - 1].lstrip())
    for at in range(start + 1, len(lines) + 1):
        line = lines[at - 1].rstrip()
        outer = len(line) - len(line.lstrip()) <= depth
        if outer and re.match(r"\s*[}A-Za-z_@]", line) and not re.fullmatch(r"\s*\w+:", line):
            return at - 1
    return len(lines)


def function_name(header: str) -> str:
    header = re.sub(r"^func \([^)]*\)", "", header)  # Go's receiver.
    found = re.search(r"([\w:~]+)\s*\(", header) or re.search(r"(\w+)\W*$", header)
    return found[1] if found else ""
