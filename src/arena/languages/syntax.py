"""Loads tree-sitter grammars on first use, and reads the nodes of their trees."""

from __future__ import annotations

import importlib
import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_TYPED = ("as_expression", "satisfies_expression", "non_null_expression")
# Bash's grammar hands the character here to C's `isdigit`, which can crash on any beyond ASCII.
_AFTER_A_BRACE = re.compile(rb"(\{[\d.]*)([\x80-\xff]+)")


@cache
def _load(grammar: str) -> Language:
    from tree_sitter import Language

    module, _, function = grammar.partition(".")
    return Language(getattr(importlib.import_module(module), function)())


def parse(grammar: str, text: str) -> Node:
    from tree_sitter import Parser

    data = text.encode(errors="replace")
    if grammar.startswith("tree_sitter_bash"):
        data = _AFTER_A_BRACE.sub(_as_letters, data)
    return Parser(_load(grammar)).parse(data).root_node


def _as_letters(found: re.Match[bytes]) -> bytes:
    """Keep the length, so that every offset into the text still holds."""
    return found[1] + bytes(ord("a") + byte % 26 for byte in found[2])


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node, *names: str) -> Node | None:
    """Give the first of these fields that the node has."""
    return next(filter(None, map(node.child_by_field_name, names)), None)


def field_text(node: Node, *names: str) -> str:
    return text_of(field(node, *names))


def children(node: Node | None) -> list[Node]:
    """List the named children, without comments."""
    return [kid for kid in node.named_children if "comment" not in kid.type] if node else []


def end_line(node: Node) -> int:
    """Give the first line after the node, counting from 0."""
    row, column = node.end_point
    return row + 1 if column else row


def normal_form(root: Node, local_names: frozenset[str]) -> str:
    """Spell the node's tokens, less local names and what a formatter adds or takes away."""
    tokens, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        if "comment" in node.type or node.type in ("type_annotation", "type_arguments"):
            continue
        # Types are gone by the time that a test runs.
        waiting += node.children[:1] if node.type in _TYPED else reversed(node.children)
        if not node.child_count and (token := text_of(node)) not in set("\"'`,;()\n"):
            tokens.append("_" if node.type == "identifier" and token in local_names else token)
    return " ".join(tokens).replace("dbg ! ", "")
