"""Describes Go."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from arena.languages.base import CheckedFiles, Planting
from arena.languages.outlines import Part
from arena.languages.syntax import children, field, field_text, text_of
from arena.languages.tree_reader import TreeLanguage, node_roles

if TYPE_CHECKING:
    from tree_sitter import Node

_FAILING = re.compile(r"\b(t|b|tb)\.(Error|Fatal|Fail)")
_TEST = re.compile(r"(?m)^func (Test\w*)\((\w{2,}|[a-zA-Z]) \*testing\.T\) \{")
_PACKAGES = ("errors", "fmt", "math", "slices", "sort", "strconv", "strings", "unicode")


class Go(TreeLanguage):
    name = "go"
    suffixes = (".go",)
    test_names = r".*[_-]tests?\.go"
    dependency_folders = ("vendor",)
    dependency_files = ("go.mod", "go.sum", "go.work")
    package_stores = ("go/pkg/mod",)
    store_variables = ("GOMODCACHE", "GOPATH")
    home_settings = (".config/go/env",)
    path_variables = ("GOROOT", "GOMODCACHE")
    variables = ("GOPATH", "GOFLAGS")
    canary_trigger = r"\bExit\b|\bsyscall\b|go:linkname|\bflag\.Set\b|os\.Args *="
    mention = r"golang|\bin go\b"
    function_keyword = "func"

    grammar = "tree_sitter_go.language"
    function_types = ("function_declaration", "method_declaration")
    value_types = ("const_declaration", "var_declaration", "type_declaration")
    ignored_types = ("package_clause",)
    guard_types = ("if_statement",)
    variable_type = "short_var_declaration"
    roles = node_roles(
        scalar="int_literal",
        string="interpreted_string_literal rune_literal",
        inner="literal_element",
        listing="expression_list",
        member="selector_expression",
        sequence="literal_value",
        composite="composite_literal",
        pair="keyed_element",
        switch="expression_switch_statement",
        block="statement_list",
        assign="assignment_statement short_var_declaration var_spec const_spec",
        function="func_literal method_declaration",
    )

    def parts(self, node: Node, part: Part) -> Iterator[Part]:
        if node.type == "import_declaration":
            for spec in re.findall(r'(?:\w+ )?"[^"]+"', text_of(node).removeprefix("import")):
                alias, _, path = spec.rpartition(" ")
                binds = (alias or path[1:-1].split("/")[-1],)
                yield replace(part, kind="import", name=f"import {spec}", binds=binds)
        else:
            receiver = re.findall(r"(\w+)(?:\[.*\])?\)", field_text(node, "receiver"))
            yield from super().parts(node, replace(part, owner="".join(receiver)))

    def asserted(self, node: Node) -> Node | None:
        if node.type != "if_statement":
            return super().asserted(node)
        # An assertion is the condition under which the test complains.
        steps = children(field(node, "consequence"))
        steps += [
            step for part in steps if part.type == "statement_list" for step in children(part)
        ]
        complains = any(_FAILING.match(text_of(step)) for step in steps)
        return field(node, "condition") if complains else None

    def table(self, node: Node) -> Node | None:
        is_table = node.type == "composite_literal" and re.match(
            r"\[\]struct\b", text_of(node.child(0))
        )
        return node.children[-1] if is_table else None

    def canary_files(self, checked: CheckedFiles) -> list[str]:
        tests = [path for path in checked.files if re.fullmatch(self.test_names, path)]
        return tests if "go" in checked.runner.split("+") else []

    def plant_canary(self, text: str) -> Planting:
        names = [name for name, _ in _TEST.findall(text)]
        return _TEST.sub(r'\g<0> \2.Error("canary");', text), names

    def standard_import(self, name: str, is_dotted: bool) -> str | None:
        return f'import "{name}"' if is_dotted and name in _PACKAGES else None
