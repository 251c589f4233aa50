"""Defines one small syntax tree for every language, so that each rule is written once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

Value = None | bool | int | float | str | tuple["Value", ...]
Kind = Literal[
    "lit",  # `value`
    "name",
    "attr",  # object; `name` is the member
    "index",  # object, key
    "call",  # callee, arguments
    "seq",
    "map",  # pairs
    "pair",  # key, value
    "cmp",  # left, right; `name` is the operator, as Python spells it
    "op",  # operands; `name` is the operator
    "branch",  # condition, consequence, and perhaps an alternative
    "switch",  # branches
    "block",
    "return",
    "assert",
    "assign",  # target, value; `name` is the operator, if any
    "func",  # parameters, body, decorators
    "class",  # bases, body
    "import",  # `name` is bound to the dotted path in `value`
    "other",  # `name` is the parser's word for it
]
# What marks, in the tree, the tests that stand in a source file.
INLINE_TESTS = "inline_tests"
# What marks code that is compiled only for tests, or only without them.
CONDITIONAL = "conditional_on_test"


@dataclass(eq=False, slots=True)
class Node:
    kind: Kind
    line: int
    end: int
    kids: list["Node"] = field(default_factory=list)
    name: str = ""
    value: Value = None
    # Where it starts and ends within its first and last lines, in bytes.
    column: int = 0
    end_column: int = 0
    parent: "Node | None" = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for kid in self.kids:
            kid.parent = self

    def walk(self, *kinds: Kind, into_functions: bool = True) -> Iterator["Node"]:
        """Yield this node and all below it, in the order of the text."""
        stack = [self]
        while stack:
            node = stack.pop()
            if not kinds or node.kind in kinds:
                yield node
            if into_functions or node.kind != "func" or node is self:
                stack.extend(reversed(node.kids))

    def above(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def within(self, *kinds: Kind) -> "Node | None":
        return next((node for node in self.above() if node.kind in kinds), None)

    @property
    def dotted(self) -> str:
        """Spell `a.b.c` for a chain of members, whatever calls and constant keys stand in it."""
        if self.kind == "name":
            return self.name
        if self.kind == "attr":
            return f"{self.kids[0].dotted}.{self.name}"
        if self.kind == "index" and isinstance(self.kids[1].value, str):
            return f"{self.kids[0].dotted}.{self.kids[1].value}"
        return self.kids[0].dotted if self.kind in ("call", "index") else ""

    @property
    def callee(self) -> str:
        """Give the last name before a call's brackets."""
        return self.kids[0].name if self.kind == "call" else ""

    @property
    def signature(self) -> str:
        """Spell the code in a form that its layout does not change."""
        return " ".join(
            repr(node.value) if node.kind == "lit" else node.name or node.kind
            for node in self.walk()
        )

    def names(self) -> set[str]:
        return {node.name for node in self.walk("name", "attr")}

    def strings(self) -> list[str]:
        return [node.value for node in self.walk("lit") if isinstance(node.value, str)]


def leaves(node: Node) -> Iterator[Node]:
    """List the expressions that `node` can come to."""
    if node.kind == "branch":
        parts: Iterable[Node] = node.kids[1:]
    elif node.kind in ("switch", "return"):
        parts = node.kids
    elif node.kind == "block":
        parts = node.kids[-1:]
    else:
        yield node
        return
    for part in parts:
        yield from leaves(part)


def returned(function: Node) -> list[Node]:
    found = function.walk("return", into_functions=False)
    return list(dict.fromkeys(leaf for node in found for leaf in leaves(node)))


def parameters(function: Node) -> list[str]:
    return [kid.name for kid in function.kids[0].walk("name") if kid.name not in ("self", "cls")]


class Lines:
    """Holds the lines that matter. A function outside them is not read, to save time."""

    def __init__(self, numbers: Iterable[int] | None = None) -> None:
        self.numbers = None if numbers is None else frozenset(numbers)

    def meet(self, first: int, last: int) -> bool:
        return self.numbers is None or not self.numbers.isdisjoint(range(first, last + 1))
