"""Defines the two outlines of a file: of its definitions, and of its tests."""

import re
from dataclasses import dataclass, field
from typing import Literal

# A row of a table of cases is an assertion too. Rows may gain columns, so they are only counted.
ROW = "row"
TABLE = re.compile(r"(?i)(^|_|test)(cases|tests|vectors|examples)\b")
# These take one operand, so a second argument is a message. The others take two.
_UNARY = re.compile(r"(^|[._])(assert|ok|assert(True|False|IsNone|IsNotNone)|refute)!?$")

# Byte offsets into a file's UTF-8 text.
Place = tuple[int, int]


def is_message(callee: str, position: int) -> bool:
    """Tell whether a string, as this argument of an assertion, only explains a failure."""
    if _UNARY.search(callee):
        return position >= 1
    return position >= 2 and bool(re.search(r"(?i)(equals?|_eq|_ne|assertIs|assertIn)!?$", callee))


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
    # It calls a function of the same file that asserts. It can take an old assertion's place.
    is_indirect: bool = False
    # Where a parser read it: its own place, and those of the expressions that it compares.
    place: Place = (0, 0)
    operands: tuple[Place, ...] = ()


@dataclass
class Block:
    """Locates a test or a helper, with its decorators. Lines count from 1, `last` included."""

    name: str
    # The classes or groups around it, outermost first.
    scope: tuple[str, ...]
    first: int
    last: int
    place: Place
    # Its code, less its name, layout and comments.
    form: str = ""
    # Its local names, each with its value's text if it is assigned just once.
    names: dict[str, str] = field(default_factory=dict)

    def bind(self, name: str, value: str) -> None:
        self.names[name] = "" if name in self.names else value


@dataclass(frozen=True)
class Value:
    """Holds a literal that is an input or an expectation, and no message, title or import."""

    text: str
    line: int
    place: Place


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
    blocks: list[Block] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    inline: list[Span] = field(default_factory=list)
    is_broken: bool = False

    def add_calls(self, calls: list[tuple[str, Assertion]]) -> None:
        """Add as assertions the calls of helpers that assert. Each comes with its callee's name."""
        helpers = {assertion.owner for assertion in self.assertions} - {""}
        self.assertions += (call for name, call in calls if name in helpers)
