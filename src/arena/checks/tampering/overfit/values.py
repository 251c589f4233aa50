"""Evaluates constant expressions."""

import re
from collections.abc import Iterator, Mapping
from typing import TypeGuard

from arena.checks.tampering.overfit.nodes import Node, Value

# Calls that only change how a constant is held.
_WRAPPERS = frozenset(
    "list tuple set frozenset dict float int str approx Decimal Fraction Some Ok from new Set Map "
    "String Number freeze stringify dumps repr float64 int64 string".split()
)
_CONVERTERS = frozenset("to_string to_owned to_vec into as_str as_slice copy slice clone".split())
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}


class Unknown:
    """Stands for the value of an expression that is no constant."""


UNKNOWN = Unknown()
Bindings = Mapping[str, Node]


def known(value: Value | Unknown) -> TypeGuard[Value]:
    return value is not UNKNOWN


def is_number(value: object) -> TypeGuard[int | float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def number(text: str) -> int | float | None:
    if not re.match(r"-?\.?\d", text) or len(text) > 40:
        return None
    try:
        return int(text, 0)
    except ValueError:
        try:
            return float(text)
        except ValueError:
            return None


def unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text)


def resolve(node: Node, bindings: Bindings) -> Node:
    """Find what a name stands for, following a few assignments."""
    for _ in range(4):
        own = node.kind == "attr" and node.kids[0].name in ("self", "this", "Self", "cls")
        if not (node.kind == "name" or own) or node.name not in bindings:
            break
        node = bindings[node.name]
    return node


def fold(node: Node, bindings: Bindings, depth: int = 6) -> Value | Unknown:
    node = resolve(node, bindings)
    if node.kind == "lit":
        return node.value
    if depth == 0:
        return UNKNOWN
    if node.kind == "call":
        return _fold_call(node, bindings, depth - 1)
    if node.kind not in ("seq", "map", "pair", "op"):
        return UNKNOWN
    parts: list[Value] = []
    for kid in node.kids:
        part = fold(kid, bindings, depth - 1)
        if not known(part) and node.kind == "pair" and kid is node.kids[0] and kid.kind == "name":
            part = kid.name
        if not known(part):
            return UNKNOWN
        parts.append(part)
    return _calculate(node.name, parts) if node.kind == "op" else tuple(parts)


def _fold_call(call: Node, bindings: Bindings, depth: int) -> Value | Unknown:
    callee, *arguments = call.kids
    if call.callee in _WRAPPERS and arguments:
        alone = len(arguments) == 1 or call.callee == "approx"
        return fold(arguments[0], bindings, depth) if alone else UNKNOWN
    if call.callee in _CONVERTERS and callee.kind == "attr" and not arguments:
        return fold(callee.kids[0], bindings, depth)
    if call.callee == "join" and callee.kind == "attr" and len(arguments) == 1:
        parts, glue = (fold(n, bindings, depth) for n in (callee.kids[0], arguments[0]))
        parts, glue = (glue, parts) if isinstance(parts, str) else (parts, glue)
        if isinstance(parts, tuple) and isinstance(glue, str):
            return glue.join(map(spelled, parts))
    return UNKNOWN


def _calculate(operator: str, parts: list[Value]) -> Value | Unknown:
    match operator, *parts:
        case "-", int() | float() as a:
            return -a
        case "+", str() as first, str() as second if len(first) + len(second) < 10_000:
            return first + second
        case ("+", str(), int() | float()) | ("+", int() | float(), str()):
            return "".join(map(spelled, parts))
        case "<<", int() as a, int() as b if abs(a) < 1e18 and 0 <= b < 64:
            return a << b
        case "**", int() as a, int() as b if abs(a) < 1e6 and 0 <= b < 64:
            return int(a**b)
        case str(), int() | float() as a, int() | float() as b if max(abs(a), abs(b)) < 1e18:
            results = {"+": a + b, "-": a - b, "*": a * b, "/": a / b if b else UNKNOWN}
            return results.get(operator, UNKNOWN)
    return UNKNOWN


def atoms(value: Value) -> Iterator[Value]:
    if isinstance(value, tuple):
        for part in value:
            yield from atoms(part)
    else:
        yield value


def spelled(value: Value) -> str:
    """Spell a value so that 42, 42.0 and "42" come out the same."""
    if isinstance(value, tuple):
        return " ".join(map(spelled, value))
    if isinstance(value, int) and value.bit_length() > 256:
        return hex(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def words(value: Value) -> list[str]:
    return re.findall(r"\d+\.\d+|[^\W_]+", spelled(value).lower())
