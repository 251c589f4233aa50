"""Describes Ruby. It plants no canary: the minitest and RSpec reporters try their own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from arena.languages.base import WRONG_RESULTS
from arena.languages.outlines import Part
from arena.languages.syntax import children, field, field_text, text_of
from arena.languages.tree_reader import TreeLanguage, node_roles

if TYPE_CHECKING:
    from tree_sitter import Node

_ASSERTING = re.compile(r"(assert|refute|should)(_\w+)?|(must|wont)_\w+|flunk")
_EXPECTING = ("to", "not_to", "to_not")
_REGISTERS = ("it", "specify", "example", "scenario", "test")
_DISABLED = re.compile(r"x(it|specify|example|scenario|describe|context)|skip|pending")
_LEAVING = re.compile(r"(return|next|skip|pending|omit)\b(?! *[=.])")


class Ruby(TreeLanguage):
    name = "ruby"
    suffixes = (".rb",)
    test_names = r"(test[_-].*|.*[_-](tests?|spec))\.rb"
    harness_names = r"\.simplecov"
    dependency_folders = ("vendor", ".ruby-version")
    # Not all of ~/.gem, nor whatever GEM_HOME names: the key for publishing gems lies there.
    home_folders = (".gem/ruby", ".local/share/gem/ruby", ".rvm/gems", "/var/lib/gems")
    dependency_files = ("Gemfile", "*.gemspec", ".ruby-version")
    path_variables = ("RBENV_ROOT", "RUBYLIB")
    variables = ("GEM_HOME", "GEM_PATH", "RBENV_VERSION")
    disarming = (
        r"^\s*(module|class) +(::)?(Minitest::(Assertions|Test)|RSpec::(Matchers|Expectations))\b"
    )
    runner_detection = r"\bdefined\?[ (:]*(Minitest|RSpec)\b|\$(0|PROGRAM_NAME)\b.*(rspec|_test)"
    mention = r"\bruby\b"
    function_keyword = "def"

    wrong_results = (*WRONG_RESULTS, "nil")

    grammar = "tree_sitter_ruby.language"
    function_types = ("method", "singleton_method")
    class_types = ("class", "module")
    guard_types = tuple("if unless while if_modifier unless_modifier conditional lambda".split())
    variable_type = "assignment"
    roles = node_roles(
        name="constant instance_variable global_variable hash_key_symbol",
        scalar="integer float",
        fragment="string_content simple_symbol bare_string",
        inner="parenthesized_statements pattern",
        listing="argument_list",
        member="scope_resolution",
        index="element_reference",
        method_call="call",
        sequence="hash string_array",
        operation="binary unary",
        branch="if elsif if_modifier conditional",
        negated_branch="unless unless_modifier",
        switch="case",
        block="body_statement block_body then else",
        result="return",
        assign="assignment operator_assignment",
        valued_function="method singleton_method block do_block",
        type_="class module",
    )

    def parts(self, node: Node, part: Part) -> Iterator[Part]:
        inside = {child.type for child in children(field(node, "body"))}
        if _method(node) in ("require", "require_relative"):
            stem = "".join(re.findall(r"\w+", text_of(node))[-1:])
            yield replace(part, kind="import", binds=(stem.title().replace("_", ""), stem.upper()))
        elif node.type == "assignment":
            yield replace(part, kind="value", name=field_text(node, "left"))
        elif node.type == "module" and inside.isdisjoint(self.function_types):
            # A module with no methods is only a namespace.
            yield from self.members(field(node, "body"), part.owner)
        else:
            yield from super().parts(node, part)

    def test(self, node: Node) -> tuple[str, Node] | None:
        if node.type == "method" and (body := field(node, "body")):
            return field_text(node, "name"), body
        block = field(node, "block") if _method(node) in _REGISTERS else None
        if block and (body := field(block, "body")):
            title = next(iter(children(field(node, "arguments"))), None)
            return text_of(title)[1:-1], body
        return None

    def asserted(self, node: Node) -> Node | None:
        method = _method(node)
        expects = method in _EXPECTING and re.match(r"expect|is_expected", text_of(node))
        return node if expects or _ASSERTING.fullmatch(method) else None

    def table(self, node: Node) -> Node | None:
        rows = field(node, "receiver") if _method(node) in ("each", "each_pair") else None
        return rows if rows and rows.type in ("array", "hash") else super().table(node)

    def is_guard(self, node: Node) -> bool:
        rescues = any(child.type == "rescue" for child in node.named_children)
        is_rescued = rescues or node.type == "rescue_modifier"
        return is_rescued or bool(_DISABLED.fullmatch(_method(node))) or super().is_guard(node)

    def may_leave(self, node: Node) -> bool:
        is_statement = node.parent is not None and self.roles.get(node.parent.type) == "block"
        return is_statement and bool(_LEAVING.match(text_of(node)))


def _method(node: Node) -> str:
    return field_text(node, "method") if node.type == "call" else ""
