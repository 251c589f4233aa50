"""Turns a tree-sitter tree into the common tree. A language's `roles` name the methods here."""

import re
from collections.abc import Iterable

from tree_sitter import Node as Raw

from arena.checks.tampering.overfit.nodes import CONDITIONAL, INLINE_TESTS, Kind, Lines, Node, Value
from arena.checks.tampering.overfit.values import number, unescape
from arena.languages import syntax
from arena.languages.syntax import children, field, field_text, text_of
from arena.languages.tree_reader import TreeLanguage

_OPERATORS = {"===": "==", "!==": "!=", "&&": "and", "||": "or", "??": "or", "!": "not"}
_COMPARISONS = {"==", "!=", "<", "<=", ">", ">=", "in"}
_WORDS: dict[str, Value] = {"true": True, "false": False, "null": None, "nil": None}
_TEST_ONLY = re.compile(r"#\[(cfg\((all\()?test\b|(\w+::)*(test|rstest|test_case)\b)")
_NOT_IN_TESTS = re.compile(r"#\[cfg\(not\(test\)\)")
_DECLARATIONS = ("use_declaration", "extern_crate_declaration")


def parse(language: TreeLanguage, text: str, lines: Lines) -> Node:
    return _Reader(language, lines).read(syntax.parse(language.grammar, text))


class _Reader:
    def __init__(self, language: TreeLanguage, lines: Lines, offset: int = 1) -> None:
        self.language = language
        self.lines = lines
        self.offset = offset

    def at(
        self, raw: Raw, kind: Kind, kids: Iterable[Node] = (), name: str = "", value: Value = None
    ) -> Node:
        first, last = raw.start_point[0] + self.offset, raw.end_point[0] + self.offset
        return Node(
            kind, first, last, list(kids), name, value, raw.start_point[1], raw.end_point[1]
        )

    def all(self, *raws: Raw | None) -> list[Node]:
        try:
            return [self.read(raw) for raw in raws if raw is not None]
        except RecursionError:
            return [self.at(raw, "other", name="unread") for raw in raws if raw is not None]

    def read(self, raw: Raw) -> Node:
        role = self.language.roles.get(raw.type)
        node: Node | None = getattr(self, role)(raw) if role else None
        return node or self.at(raw, "other", self.all(*children(raw)), raw.type)

    def two(
        self, raw: Raw, kind: Kind, a: Raw | None, b: Raw | None, name: str = ""
    ) -> Node | None:
        return self.at(raw, kind, self.all(a, b), name) if a and b else None

    def name(self, raw: Raw) -> Node:
        return self.at(raw, "name", name=text_of(raw))

    def scalar(self, raw: Raw) -> Node:
        text = text_of(raw)
        digits = re.sub(r"(?<=[\d_])([iu](8|16|32|64|128|size)|n)$|(?<!x)f(32|64)$", "", text)
        return self.at(raw, "lit", value=_WORDS[text] if text in _WORDS else number(digits))

    def string(self, raw: Raw) -> Node | None:
        if any(kid.type in ("template_substitution", "interpolation") for kid in raw.children):
            return None
        inner = re.sub(r"^b?r?#*", "", text_of(raw)).rstrip("#")[1:-1]
        return self.at(raw, "lit", value=inner if "raw" in raw.type else unescape(inner))

    def fragment(self, raw: Raw) -> Node:
        return self.at(raw, "lit", value=text_of(raw))

    def inner(self, raw: Raw) -> Node | None:
        parts = [kid for kid in children(raw) if kid.type != "mutable_specifier"]
        return self.read(parts[0]) if parts else None

    def listing(self, raw: Raw) -> Node | None:
        return self.inner(raw) if len(children(raw)) == 1 else self.sequence(raw)

    def member(self, raw: Raw) -> Node | None:
        owner = field(raw, "object", "operand", "value", "path", "scope", "argument")
        name = field_text(raw, "property", "field", "name")
        return self.at(raw, "attr", self.all(owner), name) if owner else None

    def index(self, raw: Raw) -> Node | None:
        parts = children(raw)
        return self.two(raw, "index", parts[0], parts[-1]) if len(parts) > 1 else None

    def call(self, raw: Raw) -> Node | None:
        callee = field(raw, "function", "constructor")
        arguments = children(field(raw, "arguments"))
        return self.at(raw, "call", self.all(callee, *arguments)) if callee else None

    def method_call(self, raw: Raw) -> Node:
        """Read a call that holds its receiver, and perhaps a block, as fields of its own."""
        receiver = self.all(field(raw, "receiver", "object"))
        name = field_text(raw, "method", "name")
        callee = self.at(raw, "attr" if receiver else "name", receiver, name)
        arguments = self.all(*children(field(raw, "arguments")), field(raw, "block"))
        return self.at(raw, "call", [callee, *arguments])

    def macro(self, raw: Raw) -> Node | None:
        """Parse a macro's arguments once more, since the grammar leaves them as tokens."""
        name, tokens = field_text(raw, "macro").split("::")[-1], children(raw)[-1]
        code = f"const _: _ = [{text_of(tokens)[1:-1]}];"
        item = syntax.parse(self.language.grammar, code).children[0]
        array = field(item, "value") or item
        reader = _Reader(self.language, Lines(), self.offset + tokens.start_point[0])
        arguments = reader.all(*children(array))
        if name == "vec":
            return self.at(raw, "seq", arguments)
        if name == "matches" and len(arguments) == 2:
            choices = [n for n in arguments[1].walk("lit", "seq") if not n.within("seq")]
            return self.at(raw, "cmp", [arguments[0], self.at(raw, "seq", choices)], "in")
        return self.at(raw, "call", [self.at(raw, "name", name=name), *arguments])

    def sequence(self, raw: Raw) -> Node:
        kids = self.all(*children(raw))
        keyed = raw.type == "object" or (kids and all(kid.kind == "pair" for kid in kids))
        return self.at(raw, "map" if keyed else "seq", kids)

    def composite(self, raw: Raw) -> Node | None:
        body = field(raw, "body")
        return self.sequence(body) if body else None

    def pair(self, raw: Raw) -> Node | None:
        parts = children(raw)
        return self.two(raw, "pair", parts[0], parts[-1]) if len(parts) > 1 else None

    def operation(self, raw: Raw) -> Node | None:
        word = next((kid.type for kid in raw.children if not kid.is_named), "")
        name, kids = _OPERATORS.get(word, word), self.all(*children(raw))
        if len(kids) == 1 and name in ("*", "&"):
            return kids[0]
        compares = name in _COMPARISONS and len(kids) == 2
        return self.at(raw, "cmp" if compares else "op", kids, name)

    def branch(self, raw: Raw) -> Node | None:
        test, then = field(raw, "condition"), field(raw, "consequence", "body")
        if not (test and then):
            return None
        if "import.meta.vitest" in text_of(test):
            return self.at(raw, "other", self.all(then), INLINE_TESTS)
        node = self.at(raw, "branch", self.all(test, then, field(raw, "alternative")))
        first = field(raw, "initializer")
        return self.at(raw, "block", [self.read(first), node]) if first else node

    def negated_branch(self, raw: Raw) -> Node | None:
        if (node := self.branch(raw)) is None:
            return None
        return self.at(raw, "branch", [self.at(raw, "op", node.kids[:1], "not"), *node.kids[1:]])

    def binding_test(self, raw: Raw) -> Node | None:
        return self.two(raw, "cmp", field(raw, "value"), field(raw, "pattern"), "==")

    def switch(self, raw: Raw) -> Node:
        subject = field(raw, "value")
        arms = [a for a in children(field(raw, "body") or raw) if a != subject]
        branches: list[Node] = []
        labels: list[Raw] = []
        for arm in arms:
            own = arm.children_by_field_name("pattern") or arm.children_by_field_name("value")[:1]
            body = [part for part in children(arm) if part not in own]
            labels += [option for label in own for option in _options(label)]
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
        for part in children(raw):
            if part.type == "attribute_item":
                marks += "".join(text_of(part).split())
            else:
                kids.append(self.marked(part, marks) if marks else self.read(part))
                marks = ""
        return self.at(raw, "block", kids)

    def marked(self, raw: Raw, marks: str) -> Node:
        is_item = raw.type.endswith(("_item", "_definition")) or raw.type in _DECLARATIONS
        runs = raw.type in ("function_item", "const_item", "static_item") or not is_item
        if _TEST_ONLY.search(marks):
            return self.at(raw, "other", self.all(raw), INLINE_TESTS if is_item else CONDITIONAL)
        if runs and _NOT_IN_TESTS.search(marks) and field_text(raw, "name") != "main":
            return self.at(raw, "other", self.all(raw), CONDITIONAL)
        return self.read(raw)

    def result(self, raw: Raw) -> Node:
        return self.at(raw, "return", self.all(*children(raw)))

    def assign(self, raw: Raw) -> Node | None:
        target = field(raw, "left", "name", "pattern", "declarator")
        value = field(raw, "right", "value")
        operator = field_text(raw, "operator").rstrip("=")
        node = self.two(raw, "assign", target, value, operator)
        if node and node.kids[1].kind == "func":
            node.kids[1].name = node.kids[0].name
        return node

    def function(self, raw: Raw, is_valued: bool = False) -> Node | None:
        body, span = field(raw, "body"), self.at(raw, "other", name="unread")
        if body is None or not self.lines.meet(span.line, span.end):
            return span
        # C keeps a function's name and parameters in its declarator.
        head = raw
        while not field(head, "parameters") and (inner := field(head, "declarator")):
            head = inner
        given = field(head, "parameters", "parameter")
        each = [given] if given and given.type == "identifier" else children(given)
        names = self.at(raw, "seq", [self.read(part) for one in each for part in _bound(one)])
        code = self.read(body)
        if is_valued or code.kind != "block":
            code = self.at(body, "return", [code])
        return self.at(raw, "func", [names, code], field_text(head, "name", "declarator"))

    def valued_function(self, raw: Raw) -> Node | None:
        """Read a function whose last expression is its result."""
        return self.function(raw, is_valued=True)

    def type_(self, raw: Raw) -> Node | None:
        body = field(raw, "body")
        if body is None:
            return None
        bases = self.at(raw, "seq", self.all(field(raw, "trait")))
        return self.at(raw, "class", [bases, self.block(body)], field_text(raw, "name", "type"))

    def import_(self, raw: Raw) -> Node:
        path = field_text(raw, "source")[1:-1]
        clause = next((text_of(p) for p in children(raw) if p.type == "import_clause"), "")
        names = re.findall(r"[\w$]+(?=\s*(?:[,}]|$))", clause)
        return self.at(raw, "block", [self.at(raw, "import", name=n, value=path) for n in names])


def _options(label: Raw) -> list[Raw]:
    if label.type in ("match_pattern", "or_pattern", "expression_list"):
        return [option for part in children(label) for option in _options(part)]
    return [label]


def _bound(parameter: Raw) -> list[Raw]:
    """Give a parameter without its type."""
    named = [*parameter.children_by_field_name("name"), field(parameter, "pattern", "left")]
    return list(filter(None, named)) or [parameter]
