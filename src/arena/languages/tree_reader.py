"""Outlines definitions and tests for any language that has a tree-sitter grammar."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from arena.languages import tree_values
from arena.languages.base import Language
from arena.languages.outlines import ROW, TABLE, Assertion, Block, Outline, Part
from arena.languages.syntax import (
    children,
    end_line,
    field,
    field_text,
    normal_form,
    parse,
    text_of,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_ASSERTING = re.compile(
    r"(\w+\.)?(debug_|prop_)?(assert|expect)\w*($|[.(:])|require\.[A-Z]|.*\.should\."
    r"|t\.(is|not|ok|true|false|same|like|throws|match|\w*[eE]quals?)$"
)
_REGISTERS = re.compile(r"(it|test|specify|t\.test)(\.\w+)?")
# The node types that several grammars share.
_SHARED_ROLES = {
    "name": "identifier field_identifier type_identifier self",
    "scalar": "float_literal true false nil",
    "string": "string raw_string_literal",
    "inner": "parenthesized_expression expression_statement else_clause await_expression",
    "index": "index_expression",
    "call": "call_expression",
    "sequence": "array",
    "pair": "pair",
    "operation": "binary_expression unary_expression",
    "branch": "if_statement",
    "block": "program source_file block",
    "result": "return_statement yield_expression",
    "function": "function_declaration",
}


def node_roles(**own: str) -> dict[str, str]:
    """Map each node type to its role: a method of the overfit reader in `from_grammar`."""
    tables = (_SHARED_ROLES, own)
    return {kind: role for table in tables for role in table for kind in table[role].split()}


class TreeLanguage(Language):
    is_parsed = True
    # The function that loads the grammar, as `module.function`.
    grammar: str
    roles: Mapping[str, str]
    # Node types, for the outline of definitions.
    function_types: tuple[str, ...] = ()
    class_types: tuple[str, ...] = ()
    value_types: tuple[str, ...] = ()
    ignored_types: tuple[str, ...] = ()
    # Node types that can keep an assertion from running, and the type that declares a variable.
    guard_types: tuple[str, ...] = ()
    variable_type: str

    def definitions(self, text: str) -> tuple[Part, ...] | None:
        root = parse(self.grammar, text)
        return None if root.has_error else tuple(self.members(root, ""))

    def members(self, parent: Node | None, owner: str) -> Iterator[Part]:
        nodes = children(parent)
        for place, node in enumerate(nodes):
            before, after = nodes[max(0, place - 1) : place], nodes[place + 1 : place + 2]
            start, end = node.start_point[0], end_line(node)
            part = Part("other", "", start, end, start, start, start, owner)
            # Splicing works by lines, so a definition that shares one cannot be replaced.
            is_fixed = any(end_line(n) > start or self.marks_test(n) for n in before)
            is_fixed = is_fixed or any(n.start_point[0] < end for n in after)
            if node.type not in self.ignored_types:
                yield from (part,) if is_fixed else self.parts(node, part)

    def marks_test(self, node: Node) -> bool:
        """Tell whether the node marks the definition after it as a test."""
        return False

    def parts(self, node: Node, part: Part) -> Iterator[Part]:
        """Say what a top-level node or a member is. `part` holds its lines."""
        name, body = field_text(node, "name"), field(node, "body")
        if node.type in self.function_types:
            yield function_part(part, name, body)
        elif node.type in self.class_types and body and not part.owner:
            name = self.class_name(node)
            yield replace(function_part(part, name, body), kind="class")
            yield from self.members(body, name)
        elif node.type in self.value_types:
            yield self.value_part(node, part)
        else:
            yield part

    def class_name(self, node: Node) -> str:
        return field_text(node, "name")

    def value_part(self, node: Node, part: Part) -> Part:
        inner = node if field(node, "name") or not node.named_children else node.named_children[0]
        name, value = field_text(inner, "name", "left"), field(inner, "value", "right")
        if value and value.type in ("arrow_function", "function_expression"):
            name = (name == "module.exports" and field_text(value, "name")) or name
            return function_part(part, name.rpartition(".")[2], field(value, "body"))
        return replace(part, kind="value", name=name) if name else part

    def outline(self, text: str, *, inline: bool, doctests: bool) -> Outline:
        return Outline() if inline else self.read_tests([parse(self.grammar, text)])

    def read_tests(self, roots: list[Node]) -> Outline:
        found, calls = Outline(), list[tuple[str, Assertion]]()
        waiting = [(root, "", 0, frozenset[str]()) for root in reversed(roots)]
        while waiting:
            node, owner, guards, own = waiting.pop()
            if test := self.test(node):
                found.blocks.append(block := self._block(node, *test))
                owner, own = block.name, own | self._locals(test[1])
                block.form = normal_form(test[1], own)
                found.bodies.setdefault(owner, set()).add(block.form)
            elif subject := self.asserted(node):
                found.assertions.append(_assertion(node, subject, own, guards, owner))
                if subject == node:
                    continue
            elif (callee := field(node, "function")) and callee.type == "identifier":
                call = _assertion(node, node, None, guards, owner)
                calls.append((text_of(callee), replace(call, is_indirect=True)))
            rows = children(self.table(node))
            found.assertions += (Assertion(ROW, 0, owner, r.start_point[0] + 1) for r in rows)
            guards += self.is_guard(node) and not self.asserted(node)
            for child in node.named_children:
                waiting.append((child, owner, guards, own))
                guards += self.may_leave(child)
        found.add_calls(calls)
        found.assertions.sort(key=lambda assertion: assertion.line)
        found.values = [value for root in roots for value in tree_values.values(root)]
        return found

    def _block(self, node: Node, name: str, body: Node) -> Block:
        start = node
        while (mark := start.prev_named_sibling) and mark.type == "attribute_item":
            start = mark
        lines = (start.start_point[0] + 1, end_line(node))
        block = Block(name, tree_values.scope(node), *lines, (start.start_byte, node.end_byte))
        for part in tree_values.descendants(body):
            names = re.findall(r"\w+", self._declared(part))
            for local in names:
                block.bind(local, "" if names[1:] else field_text(part, "value", "right"))
            for local in tree_values.varied(part):
                block.bind(local, "")
        return block

    def test(self, node: Node) -> tuple[str, Node] | None:
        """Give the name and body of the test or helper that the node defines."""
        if node.type in ("function_declaration", "function_item") and (body := field(node, "body")):
            return field_text(node, "name"), body
        if node.type == "call_expression" and _REGISTERS.fullmatch(text_of(node.child(0))):
            given = field(node, "arguments")
            if given and given.named_child_count > 1:
                return text_of(given.named_children[0])[1:-1], given.named_children[-1]
        return None

    def asserted(self, node: Node) -> Node | None:
        """Give what the node asserts, if it is an assertion."""
        if node.type in ("call_expression", "macro_invocation"):
            return node if _ASSERTING.match("".join(text_of(node.child(0))[:200].split())) else None
        return None

    def table(self, node: Node) -> Node | None:
        """Give the node whose children are rows of test cases."""
        if node.type in ("array", "array_expression") and (parent := node.parent):
            is_table = parent.type.startswith("for_") or TABLE.search(self._declared(parent))
            return node if is_table else None
        return None

    def is_guard(self, node: Node) -> bool:
        return node.type in self.guard_types

    def may_leave(self, node: Node) -> bool:
        """Tell whether the statement can end the test before those after it."""
        return node.type.endswith("_statement") and bool(
            re.match(r"(if\s*\(?\s*true\s*\)?\s*\{?\s*)?return\b", text_of(node)[:40])
        )

    def _declared(self, node: Node) -> str:
        is_declaration = node.type == self.variable_type
        return field_text(node, "name", "left", "pattern") if is_declaration else ""

    def _locals(self, body: Node) -> frozenset[str]:
        declared = " ".join(map(self._declared, tree_values.descendants(body)))
        return frozenset(re.findall(r"\w+", declared))


def _assertion(
    node: Node, subject: Node, own: frozenset[str] | None, guards: int, name: str
) -> Assertion:
    operands = tuple(map(tree_values.place, tree_values.operands(subject)))
    form, line = "" if own is None else normal_form(subject, own), node.start_point[0] + 1
    return Assertion(form, guards, name, line, place=tree_values.place(subject), operands=operands)


def function_part(part: Part, name: str, body: Node | None) -> Part:
    # A brace opens the body on the signature's line; a body with no brace starts below it.
    first = body.start_point[0] + (body.type != "body_statement") if body else part.start
    first = first if first < part.end else part.start
    return replace(part, kind="function", name=name, doc=first, body=first)


def import_part(node: Node, part: Part) -> Part:
    names = re.findall(r"([\w$]+)\s*(?=[,};=]|\bfrom\b)", re.sub(r"['\"].*", "", text_of(node)))
    return replace(part, kind="import", binds=tuple(names))
