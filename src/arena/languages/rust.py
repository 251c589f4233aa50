"""Describes Rust, whose tests may stand in the source file that they test."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from arena.languages.base import CheckedFiles, Planting
from arena.languages.outlines import Assertion, Outline, Part, Span
from arena.languages.syntax import field, field_text, parse, text_of
from arena.languages.tree_reader import TreeLanguage, import_part, node_roles

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST_MARK = re.compile(r"#\[(cfg\((all\()?test\b|(\w+::)*(test|rstest)\b)")
_TEST_OPENING = re.compile(
    r"(?P<marks>(?:#\[[^\n]*?\]\s*)+)(?:pub )?(?:async )?fn (?P<name>\w+)\(\)[^{;]*\{"
)
_FAILURES = {"assert_eq": "1, 2", "assert_ne": "1, 1", "assert": "false"}


class Rust(TreeLanguage):
    name = "rust"
    suffixes = (".rs",)
    test_names = r"(.*[_-])?tests?\.rs"
    manifests = ("Cargo.toml",)
    home_folders = (".rustup",)
    dependency_files = ("Cargo.toml", "rust-toolchain*")
    package_stores = (".cargo/registry", ".cargo/git")
    store_variables = ("CARGO_HOME",)
    home_settings = (".cargo/config.toml", ".cargo/config")
    path_variables = ("RUSTUP_HOME", "CARGO_HOME")
    variables = ("RUSTUP_TOOLCHAIN",)
    # Cargo names the root file of the test's crate.
    ids_name_files = False
    canary_trigger = r"\b_?exit\b|macro_rules|\bas +assert|\bextern\b|\basm!|\.exec\("
    mention = r"\brust\b"
    function_keyword = "pub fn"

    grammar = "tree_sitter_rust.language"
    function_types = ("function_item",)
    class_types = ("impl_item",)
    value_types = tuple(f"{kind}_item" for kind in "struct enum const static type trait".split())
    ignored_types = ("attribute_item",)
    guard_types = ("if_expression",)
    variable_type = "let_declaration"
    roles = node_roles(
        scalar="integer_literal negative_literal boolean_literal",
        string="string_literal char_literal",
        inner="reference_expression reference_pattern try_expression type_cast_expression "
        "generic_function",
        member="field_expression scoped_identifier",
        macro="macro_invocation",
        sequence="array_expression tuple_expression tuple_pattern slice_pattern",
        composite="struct_expression",
        pair="field_initializer",
        branch="if_expression",
        binding_test="let_condition",
        switch="match_expression",
        block="declaration_list",
        result="return_expression",
        assign="assignment_expression let_declaration const_item static_item "
        "compound_assignment_expr",
        valued_function="function_item closure_expression",
        type_="impl_item",
    )

    def marks_test(self, node: Node) -> bool:
        return node.type == "attribute_item" and "test" in text_of(node)

    def parts(self, node: Node, part: Part) -> Iterator[Part]:
        is_import = node.type == "use_declaration"
        yield from [import_part(node, part)] if is_import else super().parts(node, part)

    def class_name(self, node: Node) -> str:
        sides = (field_text(node, "trait"), field_text(node, "type"))
        return "impl " + " for ".join(filter(None, sides))

    def has_inline_tests(self, is_run: bool) -> bool:
        return True

    def outline(self, text: str, *, inline: bool, doctests: bool) -> Outline:
        if not inline:
            return super().outline(text, inline=False, doctests=doctests)
        tests = list(_inline_tests(parse(self.grammar, text), ""))
        found = self.read_tests([node for _, node in tests])
        found.inline = [span for span, _ in tests]
        found.assertions += _doc_assertions(text)
        return found

    def canary_files(self, checked: CheckedFiles) -> list[str]:
        return checked.files if "cargo" in checked.runner else []

    def plant_canary(self, text: str) -> Planting:
        names = []

        def plant(test: re.Match[str]) -> str:
            used = re.compile(r"\b(assert(_eq|_ne)?)!").search(text, test.end())
            if not used or "test]" not in test["marks"] or "should_panic" in test["marks"]:
                return test[0]
            names.append(test["name"])
            return f"{test[0]} {used[1]}!({_FAILURES[used[1]]});"

        return _TEST_OPENING.sub(plant, text), names


def _inline_tests(parent: Node, above: str) -> Iterator[tuple[Span, Node]]:
    marks: list[Node] = []
    for node in parent.named_children:
        if node.type == "attribute_item":
            marks.append(node)
        elif "comment" not in node.type:
            name = above + (field_text(node, "name") or text_of(node).split("{")[0])
            if any(_TEST_MARK.match("".join(text_of(mark).split())) for mark in marks):
                yield Span(name, marks[0].start_byte, node.end_byte), node
            elif node.type == "mod_item" and (body := field(node, "body")):
                yield from _inline_tests(body, f"{name}::")
            marks = []


def _doc_assertions(text: str) -> Iterator[Assertion]:
    """List the statements of documentation tests that assert, each under its fence's options."""
    for block in re.finditer(r"(?m)^[ \t]*//[/!] *```(.*)\n((?:[ \t]*//[/!].*\n)*?).*```", text):
        first = text.count("\n", 0, block.start(2)) + 1
        options = block[1].replace("rust", "")
        for number, line in enumerate(block[2].split("\n") if "assert" in block[2] else (), first):
            if step := re.match(r"\s*//[/!]\s*((assert\w*!|let ).*)", line):
                yield Assertion("".join(f"{options}{step[1]}".split()), 0, "", number)
