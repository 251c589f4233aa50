"""Parses what linters, type checkers and compilers print."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from arena.core.text import printable

# A name as the tool printed it, to the path of a file of the project.
Locate = Callable[[str], str | None]

_INLINE = (
    # gcc, go, mypy, flake8, pylint, javac, pyright, and most tools' "concise" format
    r"(?:vet: )?(?P<file>[^:]+):(?P<line>\d{1,9})(?::\d+)?(?::| -| )\s*(?P<message>\S.*)",
    # tsc, MSBuild
    r"(?P<file>[^:]+?)\((?P<line>\d{1,9})(?:,\d+)*\): (?P<message>.+)",
    # Maven
    r"\[(?:ERROR|WARNING)\] (?P<file>[^:]+):\[(?P<line>\d{1,9}),\d+\] (?P<message>.+)",
)
# rustc and ruff put the place under the message.
_ARROW = r"--> (.+?):(\d{1,9}):\d+"
# eslint, stylelint and shellcheck put the messages under the file's name.
_HEADING = r"In (.+) line (\d{1,9}):"
_UNDER = r"(?:(\d{1,9}):\d+|\^-*\^?)\s+(\S.*)"
_UNFORMATTED = r"(?i)(?:would reformat:?|\[warn\]|diff in) (.+?)(?::\d+:)?"
# These explain the diagnostic above them.
_ASIDE = r"(note|help|info)\b|required from|in (expansion|instantiation) of"
_LONGEST = 2000


@dataclass(frozen=True)
class Diagnostic:
    file: str
    line: int | None
    message: str


def read(output: str, locate: Locate) -> list[Diagnostic]:
    """Parse the diagnostics that lie in the project's own files."""
    rows = [row.strip()[:_LONGEST] for row in printable(output).split("\n")]
    found = [*_placed(rows, locate), *_grouped(rows, locate)]
    return [each for each in found if not re.match(_ASIDE, each.message)]


def _placed(rows: list[str], locate: Locate) -> Iterator[Diagnostic]:
    for above, row in zip(["", *rows], rows, strict=False):
        if arrow := re.fullmatch(_ARROW, row):
            if file := locate(arrow[1]):
                yield Diagnostic(file, int(arrow[2]), above)
        elif (whole := re.fullmatch(_UNFORMATTED, row)) and (file := locate(whole[1])):
            yield Diagnostic(file, None, "not formatted")
        else:
            for found in filter(None, (re.fullmatch(form, row) for form in _INLINE)):
                if file := locate(found["file"]):
                    yield Diagnostic(file, int(found["line"]), found["message"])
                    break


def _grouped(rows: list[str], locate: Locate) -> Iterator[Diagnostic]:
    file, line = None, None
    only_names = all(map(locate, filter(None, rows)))
    for row in rows:
        if heading := re.fullmatch(_HEADING, row):
            file, line = locate(heading[1]), int(heading[2])
        elif file and (under := re.fullmatch(_UNDER, row)):
            yield Diagnostic(file, int(under[1]) if under[1] else line, " ".join(under[2].split()))
        elif row and (named := locate(row)):
            file, line = named, None
            if only_names:
                # As `gofmt -l` prints them.
                yield Diagnostic(file, None, "listed")
        elif not row:
            file = None
