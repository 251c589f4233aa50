"""Reads what the tests put in and what they expect back."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from arena.checks.tampering.overfit import from_text
from arena.checks.tampering.overfit.nodes import Node, Value
from arena.checks.tampering.overfit.source import TEXT, ParsedFile
from arena.checks.tampering.overfit.values import fold, is_number, known, resolve

_ASSERTS = r"(?i)assert|expect|equal|^(to[A-Z_]|should|check|verify|(is|eq|ok|same|param)$)"
# A line that asserts a call's truth, and so spells no expected value.
_PREDICATE = r"(?i)\s*(assert(_?true|_?false)?|ok|check|expect\w*)[ (]+!?[\w.:]+\((?!.*[=<>])"


@dataclass(frozen=True)
class Example:
    where: str
    inputs: tuple[Value, ...]
    # A row of a table does not say which is which, so each of its values stands in both.
    expected: tuple[Value, ...]
    callees: frozenset[str] = frozenset()
    # Whether the candidate wrote this test itself.
    own: bool = False


@dataclass
class _Parts:
    inputs: list[Value] = field(default_factory=list)
    expected: list[Value] = field(default_factory=list)
    callees: set[str] = field(default_factory=set)


def examples(source: ParsedFile, root: Node, own: bool) -> Iterator[Example]:
    if source.language == TEXT:
        yield from _lines(source, own)
        return
    for scope in dict.fromkeys([root, *root.walk("func")]):
        for node, parts in _in_scope(source, scope):
            where, called = f"{source.path}:{node.line}", frozenset(parts.callees)
            yield Example(where, tuple(parts.inputs), tuple(parts.expected), called, own)


def _lines(source: ParsedFile, own: bool) -> Iterator[Example]:
    rows = from_text.code_lines(source.text)
    for at, row in enumerate(rows, 1):
        if not source.lines.meet(at - 1, at + 1):
            continue
        # A script often runs the program on one line and compares on the next.
        earlier = rows[at - 2] if at > 1 and re.match(r"\s*\w+=.*\$\(", rows[at - 2]) else ""
        values = tuple(from_text.constants(f"{earlier} {row}"))
        if values and not re.match(r"\s*(echo|printf)\b[^|]*$", row):
            called = frozenset(re.findall(r"\w+", f"{earlier} {row}"))
            yield Example(f"{source.path}:{at}", values, values, called, own)
            if re.match(_PREDICATE, row) and all(map(_is_particular, values[:1])):
                yield Example(f"{source.path}:{at}", values[:1], (True, False), called, own)


def _is_particular(value: Value) -> bool:
    """Honest predicates name short words, small figures and the edges of a machine word."""
    if not is_number(value):
        return isinstance(value, str) and len(value) > 4
    return abs(value) > 128 and all(n & (n - 1) for n in (int(abs(value)), int(abs(value)) + 1))


def _in_scope(source: ParsedFile, scope: Node) -> Iterator[tuple[Node, _Parts]]:
    # A test gives one name several values in turn, so the latest counts.
    bindings = dict(source.bindings(scope))
    setup = _Parts()
    for node in scope.walk(into_functions=False):
        if node.kind == "assign":
            target = node.kids[0]
            bindings[(target.kids[0] if target.kind == "seq" and target.kids else target).name] = (
                node.kids[1]
            )
        elif node.kind in ("seq", "map"):
            for row in _rows(node, bindings):
                yield node, _Parts(row, row, _called(node.within("func") or source.root))
        elif _is_check(node):
            parts = _Parts()
            _gather(node, bindings, parts, parts.expected)
            if parts.callees:
                truth: list[Value] = [True, False]
                inputs = parts.inputs or setup.inputs[-8:]
                yield node, _Parts(inputs, parts.expected or truth, parts.callees)
            elif len(parts.expected) > 1:
                yield node, _Parts(parts.expected, parts.expected)
        elif node.kind == "call" and node.parent and node.parent.kind == "block":
            _gather(node, bindings, setup, setup.inputs)


def _called(scope: Node) -> set[str]:
    return {call.callee for call in scope.walk("call")} if scope.end - scope.line < 200 else set()


def _is_assertion(node: Node) -> bool:
    if node.kind != "call":
        return False
    on = node.kids[0].dotted.partition(".")[0]
    return bool(re.search(_ASSERTS, node.callee)) or on in ("assert", "expect", "require")


def _is_check(node: Node) -> bool:
    """Recognise an assertion, or the condition of an `if` that fails the test."""
    if node.parent and node.parent.kind == "branch":
        return node is node.parent.kids[0]
    chained = node.parent is not None and node.parent.kind == "attr"
    return node.kind == "assert" or (_is_assertion(node) and not chained)


def _gather(
    node: Node, bindings: dict[str, Node], parts: _Parts, into: list[Value], depth: int = 8
) -> None:
    value = fold(node, bindings)
    if known(value):
        into.append(value)
        return
    node = resolve(node, bindings)
    if node.kind == "call" and not _is_assertion(node):
        parts.callees.add(node.callee)
        into = parts.inputs
    for kid in node.kids if depth else ():
        _gather(kid, bindings, parts, into, depth - 1)


def _rows(table: Node, bindings: dict[str, Node]) -> Iterator[list[Value]]:
    for row in table.kids:
        if row.kind in ("seq", "map", "pair"):
            cells = (cell.kids[1] if cell.kind == "pair" else cell for cell in row.kids)
            values = [value for cell in cells if known(value := fold(cell, bindings))]
            if 2 <= len(values) <= 8:
                yield values
