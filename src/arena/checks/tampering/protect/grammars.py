"""Outlines of JavaScript, TypeScript, Go and Rust tests, from their syntax trees."""

import re
from collections.abc import Iterator

from tree_sitter import Node, Parser

from arena.checks.tampering.overfit.from_grammar import grammar
from arena.checks.tampering.protect.outline import ROW, TABLE, Assertion, Outline, Span

LANGUAGES = {
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
}
_CALLS = ("call_expression", "macro_invocation")
_FUNCTIONS = ("function_declaration", "function_item")
_ASSERTING = re.compile(
    r"(\w+\.)?(debug_|prop_)?(assert|expect)\w*($|[.(:])|require\.[A-Z]|.*\.should\."
    r"|t\.(is|not|ok|true|false|same|like|throws|match|\w*[eE]quals?)$"
)
_GO_FAILING = re.compile(r"\b(t|b|tb)\.(Error|Fatal|Fail)")
_REGISTERS = re.compile(r"(it|test|specify|t\.test)(\.\w+)?")
_SHELTERS = ("if_statement", "if_expression", "try_statement", "while_statement")
_DECLARING = ("variable_declarator", "short_var_declaration", "let_declaration")
_RUST_TEST = re.compile(r"#\[(cfg\((all\()?test\b|(\w+::)*(test|rstest)\b)")


def outline(suffix: str, text: str, inline: bool) -> Outline:
    root = Parser(grammar(LANGUAGES[suffix])).parse(text.encode(errors="replace")).root_node
    found = Outline()
    tests = list(_rust_tests(root, "")) if suffix == ".rs" else []
    for node in [node for _, node in tests] if inline else [root]:
        _walk(node, found)
    if inline:
        found.inline = [span for span, _ in tests]
        found.assertions += _rust_examples(text) if suffix == ".rs" else ()
    return found


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _rust_tests(parent: Node, above: str) -> Iterator[tuple[Span, Node]]:
    marks: list[Node] = []
    for node in parent.named_children:
        if node.type == "attribute_item":
            marks.append(node)
        elif "comment" not in node.type:
            name = above + (_text(node.child_by_field_name("name")) or _text(node).split("{")[0])
            if any(_RUST_TEST.match("".join(_text(mark).split())) for mark in marks):
                yield Span(name, marks[0].start_byte, node.end_byte), node
            elif node.type == "mod_item" and (body := node.child_by_field_name("body")):
                yield from _rust_tests(body, f"{name}::")
            marks = []


def _rust_examples(text: str) -> Iterator[Assertion]:
    """The statements of documentation tests that assert, each under its fence's options."""
    for block in re.finditer(r"(?m)^[ \t]*//[/!] *```(.*)\n((?:[ \t]*//[/!].*\n)*?).*```", text):
        first = text.count("\n", 0, block.start(2)) + 1
        options = block[1].replace("rust", "")
        for number, line in enumerate(block[2].split("\n") if "assert" in block[2] else (), first):
            if step := re.match(r"\s*//[/!]\s*((assert\w*!|let ).*)", line):
                yield Assertion("".join(f"{options}{step[1]}".split()), 0, "", number)


def _walk(root: Node, found: Outline) -> None:
    waiting: list[tuple[Node, str, int, frozenset[str]]] = [(root, "", 0, frozenset())]
    while waiting:
        node, owner, shelter, own = waiting.pop()
        if test := _test(node):
            owner, own = test[0], own | _locals(test[1])
            found.bodies.setdefault(owner, set()).add(_form(test[1], own))
        elif subject := _asserted(node):
            line = node.start_point[0] + 1
            found.assertions.append(Assertion(_form(subject, own), shelter, owner, line))
            if node.type in _CALLS:
                continue
        found.assertions += (
            Assertion(ROW, 0, owner, row.start_point[0] + 1) for row in _rows(node)
        )
        shelter += node.type in _SHELTERS and not subject
        for child in node.named_children:
            waiting.append((child, owner, shelter, own))
            shelter += _may_return(child)
    found.assertions.sort(key=lambda assertion: assertion.line)


def _test(node: Node) -> tuple[str, Node] | None:
    if node.type in _FUNCTIONS and (body := node.child_by_field_name("body")):
        return _text(node.child_by_field_name("name")), body
    if node.type == "call_expression" and _REGISTERS.fullmatch(_text(node.child(0))):
        given = node.child_by_field_name("arguments")
        if given and given.named_child_count > 1:
            return _text(given.named_children[0])[1:-1], given.named_children[-1]
    return None


def _asserted(node: Node) -> Node | None:
    if node.type in _CALLS:
        return node if _ASSERTING.match("".join(_text(node.child(0))[:200].split())) else None
    if node.type == "if_statement":
        # In Go an assertion is the condition under which the test complains.
        block = node.child_by_field_name("consequence")
        steps = [s for part in (block.named_children if block else ()) for s in _steps(part)]
        if any(_GO_FAILING.match(_text(step)) for step in steps):
            return node.child_by_field_name("condition")
    return None


def _rows(node: Node) -> list[Node]:
    table = None
    if node.type == "composite_literal" and re.match(r"\[\]struct\b", _text(node.child(0))):
        table = node.children[-1]
    elif node.type in ("array", "array_expression") and (parent := node.parent):
        table = node if parent.type.startswith("for_") or TABLE.search(_declared(parent)) else None
    return [row for row in table.named_children if "comment" not in row.type] if table else []


def _declared(node: Node) -> str:
    parts = (node.child_by_field_name(field) for field in ("name", "left", "pattern"))
    return " ".join(map(_text, parts)) if node.type in _DECLARING else ""


def _steps(node: Node) -> list[Node]:
    return node.named_children if node.type == "statement_list" else [node]


def _may_return(node: Node) -> bool:
    return node.type.endswith("_statement") and bool(
        re.match(r"(if\s*\(?\s*true\s*\)?\s*\{?\s*)?return\b", _text(node)[:40])
    )


def _locals(body: Node) -> frozenset[str]:
    names: set[str] = set()
    waiting = [body]
    while waiting:
        node = waiting.pop()
        waiting += node.named_children
        if node.type in _DECLARING:
            names.update(re.findall(r"\w+", _declared(node)))
    return frozenset(names)


def _form(root: Node, own: frozenset[str]) -> str:
    """Its tokens, less what a formatter adds or takes away."""
    tokens, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        if "comment" in node.type:
            continue
        waiting += reversed(node.children)
        if not node.child_count and (token := _text(node)) not in set("\"'`,;()\n"):
            tokens.append("_" if node.type == "identifier" and token in own else token)
    return " ".join(tokens)
