"""Defines the two outlines of a file: of its definitions, and of its tests."""

import re
from dataclasses import dataclass, field
from typing import Literal

# A row of a table of cases is an assertion too. Rows may gain columns, so they are only counted.
ROW = "row"
TABLE = re.compile(r"(?i)(^|_|test)(cases|tests|vectors|examples)\b")


@dataclass(frozen=True)
class Part:
    """Locates a definition or an import. Lines count from 0, and `end` is the first after it."""

    kind: Literal["function", "class", "value", "import", "other"]
    name: str
    start: int
    end: int
    # The first line after its decorators; the first after its signature; and after its docstring.
    head: int = 0
    doc: int = 0
    body: int = 0
    # A method's class, or in Go its receiver.
    owner: str = ""
    # The names that an import brings in.
    binds: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


@dataclass(frozen=True)
class Assertion:
    form: str
    # How many constructs around or before it could keep it from running or failing.
    guards: int
    owner: str
    line: int
    # The runner reports it as a test of its own, and so would show its loss.
    is_reported: bool = False


@dataclass(frozen=True)
class Span:
    """Locates test code inside a source file, by byte offsets into its UTF-8 text."""

    name: str
    start: int
    end: int


@dataclass
class Outline:
    # The bodies of the tests, by the tests' own names.
    bodies: dict[str, set[str]] = field(default_factory=dict)
    assertions: list[Assertion] = field(default_factory=list)
    inline: list[Span] = field(default_factory=list)
    is_broken: bool = False
