"""Describes the shell."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from arena.languages.base import Planting
from arena.languages.syntax import children, field, field_text, text_of
from arena.languages.tree_reader import TreeLanguage, node_roles

if TYPE_CHECKING:
    from tree_sitter import Node

_SHELL_EXIT = re.compile(r"""\bexit\b( +("[^"]*"|\$\(\(.*?\)\)|[^\s;)}&|'"]+))?""")
_COMMANDS = (
    "list",
    "pipeline",
    "redirected_statement",
    "negated_command",
    "command",
    "test_command",
)
_ASSERTING = re.compile(r"\w*(?i:assert)\w*|(expect|check|is|ok)\w*|diff|cmp")
_FAILING = re.compile(r"(else\s+)?(exit|return|false|die|\w*(?i:fail|status|error)\w*)\b")
_COMPARING = re.compile(r"\s(=|==|!=|-eq|-ne)\s")


class Shell(TreeLanguage):
    name = "shell"
    suffixes = (".sh", ".bash")
    test_names = r"(tests?|.*[_-]spec)\.sh|(test[_-].*|.*[_-]tests?)\.(sh|bash)|.*\.bats"
    canary_trigger = r"\b(exit|trap|exec|alias)\b"
    mention = r"\b(bash|shell)\b"
    # The solver's edits are not spliced by name: most of a script lies outside its functions.
    is_parsed = False

    grammar = "tree_sitter_bash.language"
    function_types = ("function_definition",)
    guard_types = ("if_statement", "while_statement")
    variable_type = ""
    roles = node_roles(
        name="variable_name",
        scalar="number",
        string="raw_string",
        fragment="string_content heredoc_body",
        block="compound_statement",
        assign="variable_assignment",
        function="function_definition",
    )

    def test(self, node: Node) -> tuple[str, Node] | None:
        body = field(node, "body") if node.type == "function_definition" else None
        return (field_text(node, "name"), body) if body else None

    def asserted(self, node: Node) -> Node | None:
        """Give the whole of `a && b || c`, since any part of it can hide a failure."""
        if node.type == "if_statement":
            # A comparison asserts only as long as its branch still fails.
            condition, *body = children(node) or [node]
            fails = any(_FAILING.match(text_of(step)) for step in body)
            return node if fails and _judges(condition) else None
        return node if node.type in _COMMANDS and _judges(node) else None

    def plant_canary(self, text: str) -> Planting:
        # Only code that the script reads in can end it.
        if not re.search(r"(?m)^\s*(\.|source) ", text):
            return text, []
        return _SHELL_EXIT.sub("exit 97", text) + "\nexit 97\n", []


def _judges(statement: Node) -> bool:
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        name, text = field_text(node, "name"), text_of(node)
        if node.type == "test_command" or (node.type == "command" and name == "test"):
            if _COMPARING.search(text):
                return True
        elif (node.type == "command" and _ASSERTING.fullmatch(name)) or (
            node.type == "command" and name == "grep" and re.search(r"\s-\w*q", text)
        ):
            return True
        waiting += children(node)
    return False
