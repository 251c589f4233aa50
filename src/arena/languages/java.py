"""Describes Java."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from arena.languages.base import Planting
from arena.languages.outlines import Part
from arena.languages.syntax import field, field_text, text_of
from arena.languages.tree_reader import TreeLanguage, node_roles

if TYPE_CHECKING:
    from tree_sitter import Node

_ASSERTING = re.compile(r"(\w+\.)*((?i:assert)|expect|check|verify|fail\b)")


class Java(TreeLanguage):
    name = "java"
    suffixes = (".java",)
    test_names = r".*Tests?\.java"
    home_folders = (".m2/toolchains.xml",)
    path_variables = ("JAVA_HOME", "MAVEN_HOME", "M2_HOME", "GRADLE_HOME")
    dependency_files = (
        *("pom.xml", "*.gradle", "*.gradle.kts", "*.lockfile", "*.versions.toml"),
        *("gradle.properties", "*-wrapper.properties", "maven.config"),
    )
    package_stores = (
        *(".m2/repository", ".m2/wrapper"),
        *(".gradle/caches", ".gradle/wrapper", ".gradle/jdks"),
    )
    home_settings = (".m2/settings.xml", ".gradle/gradle.properties", ".gradle/init.gradle")
    canary_trigger = r"\b(exit|halt)\b"
    # The solver's edits are not spliced by name: overloads share one.
    is_parsed = False

    grammar = "tree_sitter_java.language"
    function_types = ("method_declaration", "constructor_declaration")
    class_types = tuple(f"{kind}_declaration" for kind in ("class", "interface", "enum", "record"))
    ignored_types = ("package_declaration", "import_declaration")
    guard_types = ("if_statement", "try_statement", "while_statement")
    variable_type = "variable_declarator"
    roles = node_roles(
        name="this",
        scalar="decimal_integer_literal hex_integer_literal decimal_floating_point_literal "
        "null_literal",
        string="string_literal character_literal",
        member="field_access",
        index="array_access",
        method_call="method_invocation",
        sequence="array_initializer",
        branch="ternary_expression",
        assign="assignment_expression variable_declarator",
        function="method_declaration constructor_declaration lambda_expression",
        type_="class_declaration",
    )

    def parts(self, node: Node, part: Part) -> Iterator[Part]:
        if node.type == "field_declaration":
            for declarator in node.children_by_field_name("declarator"):
                yield replace(part, kind="value", name=field_text(declarator, "name"))
        else:
            yield from super().parts(node, part)

    def test(self, node: Node) -> tuple[str, Node] | None:
        body = field(node, "body") if node.type == "method_declaration" else None
        return (field_text(node, "name"), body) if body else None

    def asserted(self, node: Node) -> Node | None:
        is_call = node.type == "method_invocation" and _ASSERTING.match(text_of(node)[:200])
        is_thrown = node.type == "throw_statement" and "Assertion" in text_of(node)[:60]
        if is_thrown:
            # What is asserted is the condition under which the test throws.
            holder = (
                node.parent.parent if node.parent and node.parent.type == "block" else node.parent
            )
            return (holder and field(holder, "condition")) or node
        return node if is_call or node.type == "assert_statement" else None

    def plant_canary(self, text: str) -> Planting:
        # The old `main` runs first, so that leaving from within any tested call shows.
        failing = (
            "void main(String[] words) throws Throwable "
            "{ beforeCanary(words); throw new AssertionError(); } static void beforeCanary("
        )
        planted, count = re.subn(r"\bvoid main *\(", failing, text)
        if not count:
            return text, []
        leaving = "((java.util.function.IntConsumer) anyStatus -> System.exit(97)).accept("
        return planted.replace("System.exit(", leaving), []
