"""Describes C, and C++, which shares its canary but has no grammar here."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from arena.languages.base import CheckedFiles, Language, Planting
from arena.languages.outlines import Part
from arena.languages.syntax import field, field_text, parse, text_of
from arena.languages.tree_reader import TreeLanguage, function_part, node_roles

if TYPE_CHECKING:
    from tree_sitter import Node

_ASSERTING = re.compile(r"\w*(?i:assert)\w*|(EXPECT|CHECK|REQUIRE)\w*|(expect|check|is|ok)\w*")


class Cpp(Language):
    name = "cpp"
    suffixes: tuple[str, ...] = (".cc", ".cpp", ".hpp")
    test_names = r"tests?\.cpp|(test[_-].*|.*[_-]tests?)\.(cc|cpp)"
    canary_trigger = r"(?i)exit *\(|NDEBUG|# *(define|undef) +_*assert|__assert|SIGABRT|\bexec[lv]"

    def canary_files(self, checked: CheckedFiles) -> list[str]:
        is_tested = checked.runs_a_build and not checked.runner
        return (checked.scripts or checked.tests) if is_tested else []

    def plant_canary(self, text: str) -> Planting:
        # After the last assertion, so that leaving from within any tested call shows.
        last = list(re.finditer(r"(?m)^( {0,4}|\t)assert\(.*\);", text))[-1:]
        if last:
            return f"{text[: last[0].end()]} assert(0);{text[last[0].end() :]}", []
        ending = re.search(r"(?ms)\bint main\b(?:(?!^\}).)*^(?: {1,4}|\t)return\b[^;]+", text)
        if ending and not re.search(r"exit *\((?!1\)|EXIT_FAILURE)", text):
            return f"{text[: ending.end()]}, 97{text[ending.end() :]}", []
        return re.sub(r"\bint main *\([^)]*\)\s*\{", r"\g<0> return 97;", text), []


class C(Cpp, TreeLanguage):
    name = "c"
    suffixes = (".c", ".h")
    test_names = r"tests?\.c|(test[_-].*|.*[_-]tests?)\.c"
    # The solver's edits are not spliced by name: `#if` can give one name several definitions.
    is_parsed = False

    grammar = "tree_sitter_c.language"
    guard_types = ("if_statement", "preproc_if", "while_statement")
    variable_type = "init_declarator"
    roles = node_roles(
        scalar="number_literal null",
        string="string_literal char_literal",
        member="field_expression",
        index="subscript_expression",
        sequence="initializer_list",
        branch="conditional_expression",
        block="translation_unit compound_statement",
        assign="assignment_expression init_declarator",
        function="function_definition",
    )

    def definitions(self, text: str) -> tuple[Part, ...] | None:
        # Macros often defeat the grammar in one place, which leaves the rest readable.
        return tuple(self.members(parse(self.grammar, text), ""))

    def parts(self, node: Node, part: Part) -> Iterator[Part]:
        if node.type == "function_definition":
            yield function_part(part, _declared_name(node), field(node, "body"))
        elif node.type.startswith(("preproc_if", "preproc_el")):
            yield from self.members(node, "")
        elif node.type in ("declaration", "type_definition"):
            yield replace(part, kind="value", name=_declared_name(node))
        elif node.type.endswith(("_def", "_specifier")):
            yield replace(part, kind="value", name=field_text(node, "name"))
        else:
            yield part

    def test(self, node: Node) -> tuple[str, Node] | None:
        body = field(node, "body") if node.type == "function_definition" else None
        return (_declared_name(node), body) if body else None

    def asserted(self, node: Node) -> Node | None:
        if node.type != "call_expression":
            return None
        name = field_text(node, "function")
        is_statement = node.parent is not None and node.parent.type == "expression_statement"
        is_named = _ASSERTING.fullmatch(name) and (is_statement or "assert" in name.lower())
        return node if is_named else None


def _declared_name(node: Node) -> str:
    while inner := field(node, "declarator"):
        node = inner
    return text_of(node)
