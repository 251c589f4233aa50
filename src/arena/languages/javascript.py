"""Describes JavaScript and TypeScript."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from arena.languages.base import WRONG_RESULTS, Key
from arena.languages.outlines import Outline, Part, Span
from arena.languages.syntax import field, field_text, parse, text_of
from arena.languages.tree_reader import TreeLanguage, import_part, node_roles

if TYPE_CHECKING:
    from tree_sitter import Node

_TOOLS = ("ava", "c8", "nyc")


class JavaScript(TreeLanguage):
    name = "javascript"
    suffixes: tuple[str, ...] = (".js", ".jsx", ".mjs", ".cjs")
    test_names = r"(tests?|test[_-].*)\.[cm]?[jt]s|.*[_-](tests?|spec)\.[cm]?[jt]sx?"
    harness_names = (
        r"(playwright|karma|ava|cypress)\.(config|conf|setup|workspace)\..*|\.(c8|nyc)rc.*|\.npmrc"
    )
    manifests = ("package.json",)
    dependency_folders = ("node_modules", ".yarn", ".pnp.cjs")
    home_folders = (".cache/ms-playwright",)
    dependency_files = (
        *("package.json", "*-lock.json", "npm-shrinkwrap.json", "*-lock.yaml", "*.lockb"),
        *("pnpm-workspace.yaml", ".pnpmfile.cjs", ".npmrc", ".yarnrc*", ".nvmrc", "binding.gyp"),
    )
    package_stores = (".cache/node/corepack", ".yarn/berry")
    home_settings = (".npmrc", ".yarnrc.yml", ".config/pnpm/rc")
    path_variables = ("NODE_PATH", "NVM_DIR", "PLAYWRIGHT_BROWSERS_PATH")
    inline_marker = "import.meta.vitest"
    mention = "javascript|node"
    has_exports = True
    wrong_results = (*WRONG_RESULTS, "null", "String({})")

    grammar = "tree_sitter_javascript.language"
    function_types = ("function_declaration", "generator_function_declaration", "method_definition")
    class_types = ("class_declaration", "abstract_class_declaration")
    value_types = tuple(
        f"{kind}_declaration" for kind in ("lexical", "variable", "interface", "enum", "type_alias")
    )
    ignored_types = ("hash_bang_line", "decorator")
    guard_types = ("if_statement", "try_statement", "while_statement")
    variable_type = "variable_declarator"
    roles = node_roles(
        name="property_identifier this undefined shorthand_property_identifier "
        "shorthand_property_identifier_pattern",
        scalar="number null",
        string="template_string",
        fragment="string_fragment regex_pattern",
        inner="as_expression non_null_expression",
        member="member_expression",
        index="subscript_expression",
        call="new_expression",
        sequence="object",
        branch="ternary_expression",
        switch="switch_statement",
        block="statement_block lexical_declaration variable_declaration",
        assign="assignment_expression augmented_assignment_expression variable_declarator",
        function="function_expression arrow_function method_definition "
        "generator_function_declaration",
        type_="class_declaration class",
        import_="import_statement",
    )

    def parts(self, node: Node, part: Part) -> Iterator[Part]:
        node = field(node, "declaration") or node
        text = text_of(node)
        if node.type == "import_statement" or re.match(
            r"(const|let|var)\s[^=]*=\s*require\(", text
        ):
            yield import_part(node, part)
        elif re.match(r"(module\.)?exports\b[\w.]*\s*=", text):
            yield self.value_part(node, part)
        else:
            yield from super().parts(node, part)

    def has_inline_tests(self, is_run: bool) -> bool:
        return True

    def outline(self, text: str, *, inline: bool, doctests: bool) -> Outline:
        if not inline:
            return super().outline(text, inline=False, doctests=doctests)
        top = parse(self.grammar, text).named_children
        blocks = [node for node in top if self.inline_marker in field_text(node, "condition")]
        found = self.read_tests(blocks)
        found.inline = [Span(self.inline_marker, n.start_byte, n.end_byte) for n in blocks]
        return found

    def runner_keys(self, name: str, tools: Sequence[str], scripts: Sequence[str]) -> list[Key]:
        own = [("scripts", hook + script) for script in scripts for hook in ("", "pre", "post")]
        return [*own, *((tool,) for tool in _TOOLS), *((f"{tool}Config",) for tool in tools)]


class TypeScript(JavaScript):
    name = mention = "typescript"
    suffixes = (".ts", ".mts", ".cts")
    grammar = "tree_sitter_typescript.language_typescript"


class Tsx(JavaScript):
    name, mention = "tsx", ""
    suffixes = (".tsx",)
    grammar = "tree_sitter_typescript.language_tsx"
