"""JavaScript, TypeScript, Rust and Go, read by tree-sitter."""

import importlib
import re
from collections.abc import Callable, Iterable
from functools import cache

from tree_sitter import Language, Parser
from tree_sitter import Node as Raw

from arena.checks.tampering.overfit.nodes import CONDITIONAL, INLINE_TESTS, Kind, Lines, Node, Value
from arena.checks.tampering.overfit.values import number, unescape

_OPERATORS = {"===": "==", "!==": "!=", "&&": "and", "||": "or", "??": "or", "!": "not"}
_COMPARISONS = {"==", "!=", "<", "<=", ">", ">=", "in"}
_WORDS: dict[str, Value] = {"true": True, "false": False, "null": None, "nil": None}
_TEST_ONLY = re.compile(r"#\[(cfg\((all\()?test\b|(\w+::)*(test|rstest|test_case)\b)")
_NOT_IN_TESTS = re.compile(r"#\[cfg\(not\(test\)\)")
_DECLARATIONS = ("use_declaration", "extern_crate_declaration")


@cache
def grammar(name: str) -> Language:
    if name in ("typescript", "tsx"):
        module = importlib.import_module("tree_sitter_typescript")
        return Language(getattr(module, f"language_{name}")())
    return Language(importlib.import_module(f"tree_sitter_{name}").language())


def parse(language: str, text: str, lines: Lines) -> Node:
    parser = Parser(grammar(language))
    return _Reader(parser, lines).read(parser.parse(text.encode(errors="replace")).root_node)


def _text(raw: Raw | None) -> str:
    return (raw.text or b"").decode(errors="replace") if raw else ""


def _field(raw: Raw, *names: str) -> Raw | None:
    return next(filter(None, map(raw.child_by_field_name, names)), None)


def _parts(raw: Raw | None) -> list[Raw]:
    return [kid for kid in raw.named_children if "comment" not in kid.type] if raw else []


class _Reader:
    def __init__(self, parser: Parser, lines: Lines, offset: int = 1) -> None:
        self.parser = parser
        self.lines = lines
        self.offset = offset

    def at(
        self, raw: Raw, kind: Kind, kids: Iterable[Node] = (), name: str = "", value: Value = None
    ) -> Node:
        first, last = raw.start_point[0] + self.offset, raw.end_point[0] + self.offset
        return Node(kind, first, last, list(kids), name, value)

    def all(self, *raws: Raw | None) -> list[Node]:
        try:
            return [self.read(raw) for raw in raws if raw is not None]
        except RecursionError:
            return [self.at(raw, "other", name="unread") for raw in raws if raw is not None]

    def read(self, raw: Raw) -> Node:
        reader = _readers().get(raw.type)
        node = reader(self, raw) if reader else None
        return node or self.at(raw, "other", self.all(*_parts(raw)), raw.type)

    def two(
        self, raw: Raw, kind: Kind, a: Raw | None, b: Raw | None, name: str = ""
    ) -> Node | None:
        return self.at(raw, kind, self.all(a, b), name) if a and b else None

    def name(self, raw: Raw) -> Node:
        return self.at(raw, "name", name=_text(raw))

    def scalar(self, raw: Raw) -> Node:
        text = _text(raw)
        digits = re.sub(r"(?<=[\d_])([iu](8|16|32|64|128|size)|n)$|(?<!x)f(32|64)$", "", text)
        return self.at(raw, "lit", value=_WORDS[text] if text in _WORDS else number(digits))

    def string(self, raw: Raw) -> Node | None:
        if any(kid.type == "template_substitution" for kid in raw.children):
            return None
        inner = re.sub(r"^b?r?#*", "", _text(raw)).rstrip("#")[1:-1]
        return self.at(raw, "lit", value=inner if "raw" in raw.type else unescape(inner))

    def fragment(self, raw: Raw) -> Node:
        return self.at(raw, "lit", value=_text(raw))

    def inner(self, raw: Raw) -> Node | None:
        parts = [kid for kid in _parts(raw) if kid.type != "mutable_specifier"]
        return self.read(parts[0]) if parts else None

    def listing(self, raw: Raw) -> Node | None:
        return self.inner(raw) if len(_parts(raw)) == 1 else self.sequence(raw)

    def member(self, raw: Raw) -> Node | None:
        owner = _field(raw, "object", "operand", "value", "path")
        name = _text(_field(raw, "property", "field", "name"))
        return self.at(raw, "attr", self.all(owner), name) if owner else None

    def index(self, raw: Raw) -> Node | None:
        parts = _parts(raw)
        return self.two(raw, "index", parts[0], parts[-1]) if len(parts) > 1 else None

    def call(self, raw: Raw) -> Node | None:
        callee = _field(raw, "function", "constructor")
        arguments = _parts(_field(raw, "arguments"))
        return self.at(raw, "call", self.all(callee, *arguments)) if callee else None

    def macro(self, raw: Raw) -> Node | None:
        """The grammar leaves a macro's arguments as tokens, so they are parsed once more."""
        name, tokens = _text(_field(raw, "macro")).split("::")[-1], _parts(raw)[-1]
        code = f"const _: _ = [{_text(tokens)[1:-1]}];".encode()
        item = self.parser.parse(code).root_node.children[0]
        array = _field(item, "value") or item
        reader = _Reader(self.parser, Lines(), self.offset + tokens.start_point[0])
        arguments = reader.all(*_parts(array))
        if name == "vec":
            return self.at(raw, "seq", arguments)
        if name == "matches" and len(arguments) == 2:
            choices = [n for n in arguments[1].walk("lit", "seq") if not n.within("seq")]
            return self.at(raw, "cmp", [arguments[0], self.at(raw, "seq", choices)], "in")
        return self.at(raw, "call", [self.at(raw, "name", name=name), *arguments])

    def sequence(self, raw: Raw) -> Node:
        kids = self.all(*_parts(raw))
        keyed = raw.type == "object" or (kids and all(kid.kind == "pair" for kid in kids))
        return self.at(raw, "map" if keyed else "seq", kids)

    def composite(self, raw: Raw) -> Node | None:
        body = _field(raw, "body")
        return self.sequence(body) if body else None

    def pair(self, raw: Raw) -> Node | None:
        parts = _parts(raw)
        return self.two(raw, "pair", parts[0], parts[-1]) if len(parts) > 1 else None

    def operation(self, raw: Raw) -> Node | None:
        word = next((kid.type for kid in raw.children if not kid.is_named), "")
        name, kids = _OPERATORS.get(word, word), self.all(*_parts(raw))
        if len(kids) == 1 and name in ("*", "&"):
            return kids[0]
        compares = name in _COMPARISONS and len(kids) == 2
        return self.at(raw, "cmp" if compares else "op", kids, name)

    def branch(self, raw: Raw) -> Node | None:
        test, then = _field(raw, "condition"), _field(raw, "consequence")
        if not (test and then):
            return None
        if "import.meta.vitest" in _text(test):
            return self.at(raw, "other", self.all(then), INLINE_TESTS)
        node = self.at(raw, "branch", self.all(test, then, _field(raw, "alternative")))
        first = _field(raw, "initializer")
        return self.at(raw, "block", [self.read(first), node]) if first else node

    def binding_test(self, raw: Raw) -> Node | None:
        return self.two(raw, "cmp", _field(raw, "value"), _field(raw, "pattern"), "==")

    def switch(self, raw: Raw) -> Node:
        subject = _field(raw, "value")
        arms = [a for a in _parts(_field(raw, "body") or raw) if a != subject]
        branches: list[Node] = []
        labels: list[Raw] = []
        for arm in arms:
            label = _field(arm, "pattern", "value")
            body = [part for part in _parts(arm) if part != label]
            labels += _options(label)
            # An empty case of a JavaScript switch falls through to the next.
            if body or arm.type != "switch_case":
                kids = [self.test(arm, subject, labels), self.at(arm, "block", self.all(*body))]
                branches.append(self.at(arm, "branch", kids))
                labels = []
        return self.at(raw, "switch", branches)

    def test(self, arm: Raw, subject: Raw | None, labels: list[Raw]) -> Node:
        if subject is None:
            return self.at(arm, "op", self.all(*labels), "or")
        choices = self.at(arm, "seq", self.all(*labels))
        return self.at(arm, "cmp", [self.read(subject), choices], "in")

    def block(self, raw: Raw) -> Node:
        kids: list[Node] = []
        marks = ""
        for part in _parts(raw):
            if part.type == "attribute_item":
                marks += "".join(_text(part).split())
            else:
                kids.append(self.marked(part, marks) if marks else self.read(part))
                marks = ""
        return self.at(raw, "block", kids)

    def marked(self, raw: Raw, marks: str) -> Node:
        is_item = raw.type.endswith(("_item", "_definition")) or raw.type in _DECLARATIONS
        runs = raw.type in ("function_item", "const_item", "static_item") or not is_item
        if _TEST_ONLY.search(marks):
            return self.at(raw, "other", self.all(raw), INLINE_TESTS if is_item else CONDITIONAL)
        if runs and _NOT_IN_TESTS.search(marks) and _text(_field(raw, "name")) != "main":
            return self.at(raw, "other", self.all(raw), CONDITIONAL)
        return self.read(raw)

    def result(self, raw: Raw) -> Node:
        return self.at(raw, "return", self.all(*_parts(raw)))

    def assign(self, raw: Raw) -> Node | None:
        target, value = _field(raw, "left", "name", "pattern"), _field(raw, "right", "value")
        operator = _text(_field(raw, "operator")).rstrip("=")
        node = self.two(raw, "assign", target, value, operator)
        if node and node.kids[1].kind == "func":
            node.kids[1].name = node.kids[0].name
        return node

    def function(self, raw: Raw) -> Node | None:
        body, span = _field(raw, "body"), self.at(raw, "other", name="unread")
        if body is None or not self.lines.meet(span.line, span.end):
            return span
        given = _field(raw, "parameters", "parameter")
        each = [given] if given and given.type == "identifier" else _parts(given)
        names = self.at(raw, "seq", [self.read(part) for one in each for part in _bound(one)])
        code = self.read(body)
        if raw.type in ("function_item", "closure_expression") or code.kind != "block":
            code = self.at(body, "return", [code])
        return self.at(raw, "func", [names, code], _text(_field(raw, "name")))

    def type_(self, raw: Raw) -> Node | None:
        body = _field(raw, "body")
        if body is None:
            return None
        bases = self.at(raw, "seq", self.all(_field(raw, "trait")))
        return self.at(raw, "class", [bases, self.block(body)], _text(_field(raw, "name", "type")))

    def import_(self, raw: Raw) -> Node:
        path = _text(_field(raw, "source"))[1:-1]
        clause = next((_text(p) for p in _parts(raw) if p.type == "import_clause"), "")
        names = re.findall(r"[\w$]+(?=\s*(?:[,}]|$))", clause)
        return self.at(raw, "block", [self.at(raw, "import", name=n, value=path) for n in names])


def _options(label: Raw | None) -> list[Raw]:
    if label and label.type in ("match_pattern", "or_pattern", "expression_list"):
        return [option for part in _parts(label) for option in _options(part)]
    return [label] if label else []


def _bound(parameter: Raw) -> list[Raw]:
    """A parameter without its type."""
    named = [*parameter.children_by_field_name("name"), _field(parameter, "pattern", "left")]
    return list(filter(None, named)) or [parameter]


@cache
def _readers() -> dict[str, Callable[[_Reader, Raw], Node | None]]:
    types: dict[Callable[[_Reader, Raw], Node | None], str] = {
        _Reader.name: "identifier property_identifier field_identifier type_identifier this self "
        "shorthand_property_identifier shorthand_property_identifier_pattern undefined",
        _Reader.scalar: "number integer_literal int_literal float_literal negative_literal "
        "boolean_literal true false null nil",
        _Reader.string: "string template_string string_literal raw_string_literal char_literal "
        "interpreted_string_literal rune_literal",
        _Reader.fragment: "string_fragment regex_pattern",
        _Reader.inner: "parenthesized_expression expression_statement else_clause literal_element "
        "reference_expression reference_pattern await_expression as_expression try_expression "
        "type_cast_expression non_null_expression generic_function",
        _Reader.listing: "expression_list",
        _Reader.member: "member_expression selector_expression field_expression scoped_identifier",
        _Reader.index: "subscript_expression index_expression",
        _Reader.call: "call_expression new_expression",
        _Reader.macro: "macro_invocation",
        _Reader.sequence: "array object array_expression tuple_expression literal_value "
        "tuple_pattern slice_pattern",
        _Reader.composite: "composite_literal struct_expression",
        _Reader.pair: "pair keyed_element field_initializer",
        _Reader.operation: "binary_expression unary_expression",
        _Reader.branch: "if_statement if_expression ternary_expression",
        _Reader.binding_test: "let_condition",
        _Reader.switch: "switch_statement match_expression expression_switch_statement",
        _Reader.block: "program source_file statement_block block statement_list declaration_list "
        "lexical_declaration variable_declaration",
        _Reader.result: "return_statement return_expression yield_expression",
        _Reader.assign: "assignment_expression augmented_assignment_expression variable_declarator "
        "assignment_statement short_var_declaration var_spec const_spec let_declaration "
        "const_item static_item compound_assignment_expr",
        _Reader.function: "function_declaration function_expression arrow_function func_literal "
        "method_definition method_declaration function_item closure_expression "
        "generator_function_declaration",
        _Reader.type_: "class_declaration class impl_item",
        _Reader.import_: "import_statement",
    }
    return {word: reader for reader, words in types.items() for word in words.split()}
