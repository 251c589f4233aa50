"""Reads the literals, operands and groups of tests from any tree-sitter grammar."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from arena.languages.outlines import Place, Value, is_message
from arena.languages.syntax import children, field, field_text, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_LITERAL = re.compile(
    r"(\w+_)?(string|number|integer|int|float|char|rune|boolean|regex)(_literal)?"
)
_DECLARES = re.compile(r"import_\w+|use_declaration|package_clause|attribute_item|\w*_type")
# Calls whose arguments are written for people, or load code.
_REMARKS = re.compile(
    r"(t|b|tb)\.(Error|Fatal|Log|Skip)f?|console\.\w+|fmt\.Print\w*|require(_relative)?|puts"
    r"|e?println|panic"
)
_TITLED = re.compile(r"(\w+\.)?(describe|context|suite|it|test|specify|Run)(\.\w+)?")
_COMPARING = ("==", "===", "!=", "!==", "<", "<=", ">", ">=", "&&")


def place(node: Node) -> Place:
    return node.start_byte, node.end_byte


def descendants(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def values(root: Node) -> Iterator[Value]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if _LITERAL.fullmatch(node.type) or node.type in ("true", "false"):
            if (text := text_of(node).strip("\"'`")) != "use strict":
                yield Value(re.sub(r"\\(['\"])", r"\1", text), node.start_point[0] + 1, place(node))
        elif not _DECLARES.fullmatch(node.type) and not _REMARKS.fullmatch(_callee(node)):
            is_list = node.type in ("arguments", "argument_list") and node.parent
            waiting += reversed(_arguments(node.parent) if is_list else children(node))


def operands(node: Node) -> list[Node]:
    """List what an assertion compares, as `a` and `b` in `expect(a).toBe(b)` or `a == b`."""
    if node.type in ("call_expression", "call", "member_expression"):
        inner = field(node, "function", "object", "receiver")
        given = [one for part in _arguments(node) for one in _sides(part)]
        is_chained = inner is not None and inner.type.startswith(("call", "member"))
        return (operands(inner) if inner and is_chained else []) + given
    return _sides(node)


def scope(node: Node) -> tuple[str, ...]:
    """Name the groups, classes and modules around a test."""
    names = []
    while node.parent:
        node = node.parent
        if _TITLED.fullmatch(_callee(node)):
            names += [text_of(one).strip("\"'`") for one in children(field(node, "arguments"))[:1]]
        elif node.type in ("class", "class_declaration", "mod_item", "module"):
            names.append(field_text(node, "name"))
    return tuple(reversed(names))


def varied(node: Node) -> list[str]:
    """List the names that a loop, a list of parameters or a later assignment gives values to."""
    if node.type.endswith("parameters"):
        return re.findall(r"\w+", text_of(node))
    is_binding = re.match(r"for_|range_clause|(augmented_|compound_)?assignment_", node.type)
    names = field_text(node, "left", "pattern") if is_binding else ""
    return [] if "." in names else re.findall(r"\w+", names)


def _callee(node: Node) -> str:
    is_call = node.type in ("call_expression", "call", "macro_invocation")
    return field_text(node, "function", "method", "macro")[-100:] if is_call else ""


def _arguments(call: Node | None) -> list[Node]:
    """List a call's arguments, less a title or a message."""
    given, name = children(call and field(call, "arguments")), _callee(call) if call else ""
    if _TITLED.fullmatch(name) and given and "string" in given[0].type and "each" not in name:
        return given if name.endswith(".test") and len(given) == 1 else given[1:]
    return [one for at, one in enumerate(given) if not is_message(name, at)]


def _sides(node: Node) -> list[Node]:
    if node.type.startswith("binary") and field_text(node, "operator") in _COMPARING:
        return [one for side in children(node) for one in _sides(side)]
    return [node]
