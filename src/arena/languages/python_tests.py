"""Outlines Python tests, from their syntax tree."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from arena.languages.line_reader import doctest_examples
from arena.languages.outlines import (
    ROW,
    TABLE,
    Assertion,
    Block,
    Outline,
    Place,
    Span,
    Value,
    is_message,
)

_ASSERTING = re.compile(
    r"assert|^(raises|warns|fail|deprecated_call|expect|check(?!_output|_call)|verify)(_|$)"
)
_GUARDS = (ast.If, ast.While, ast.Try, ast.FunctionDef, ast.Lambda)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def outline(text: str, inline: bool, doctests: bool) -> Outline:
    try:
        module, reader = ast.parse(text), _Reader(text)
        for node in module.body:
            name = _inline_name(node)
            if name and inline:
                reader.found.inline.append(Span(name, *reader.block(node, name, ()).place))
            if name or not inline:
                reader.walk(node, (), "", -1 if name == "__main__" else 0, set())
                reader.note_values(node)
    except (SyntaxError, ValueError, RecursionError):
        return Outline(is_broken=True)
    for part in ast.walk(module) if doctests else ():
        if isinstance(part, ast.Module | ast.ClassDef | _Function) and ast.get_docstring(part):
            reader.note_examples(part)
    reader.found.add_calls(reader.calls)
    return reader.found


class _Reader:
    def __init__(self, text: str) -> None:
        self.found = Outline()
        self.calls: list[tuple[str, Assertion]] = []
        self._data = text.encode(errors="replace")
        self._starts = [0, *accumulate(map(len, self._data.splitlines(keepends=True)))]

    def place(self, node: ast.stmt | ast.expr) -> Place:
        end = self._starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return self._starts[node.lineno - 1] + node.col_offset, end

    def block(self, node: ast.stmt, name: str, scope: tuple[str, ...]) -> Block:
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        place = (self._starts[first - 1], self.place(node)[1])
        return Block(name, scope, first, node.end_lineno or first, place)

    def walk(
        self, node: ast.AST, scope: tuple[str, ...], owner: str, guards: int, own: set[str]
    ) -> None:
        if isinstance(node, _Function) and not owner:
            owner, own = node.name, _locals(node)
            self._note_function(node, scope, own)
        elif isinstance(node, ast.ClassDef):
            scope = (*scope, node.name)
        elif _is_guard(node):
            guards += 1
        if isinstance(node, ast.Assert | ast.Call):
            self._note_assertion(node, Assertion("", guards, owner, node.lineno), own)
        for row in _rows(node):
            is_reported = isinstance(node, ast.Call)
            self.found.assertions.append(Assertion(ROW, 0, owner, row.lineno, is_reported))
        for child in ast.iter_child_nodes(node):
            self.walk(child, scope, owner, guards, own)
            guards += isinstance(child, ast.stmt) and _may_return(child)

    def note_values(self, node: ast.AST) -> None:
        if isinstance(node, ast.Constant) and node.value not in (None, ..., "__main__"):
            self.found.values.append(Value(str(node.value), node.lineno, self.place(node)))
        remarks = _remarks(node)
        for child in ast.iter_child_nodes(node):
            if child not in remarks:
                self.note_values(child)

    def note_examples(self, node: ast.Module | ast.ClassDef | _Function) -> None:
        owner, doc = getattr(node, "name", ""), ast.get_docstring(node, clean=False) or ""
        if examples := list(doctest_examples(doc, node.body[0].lineno, owner)):
            self.found.assertions += examples
            form = " ".join(example.form for example in examples)
            self.found.blocks.append(replace(self.block(node.body[0], owner, ()), form=form))

    def _note_assertion(self, node: ast.Assert | ast.Call, found: Assertion, own: set[str]) -> None:
        whole = node.test if isinstance(node, ast.Assert) else node
        compared = [whole] if isinstance(node, ast.Assert) else _compared(node)
        operands = tuple(self.place(one) for part in compared for one in _operands(part))
        found = replace(found, place=self.place(whole), operands=operands)
        if subject := _asserted(node):
            self.found.assertions.append(replace(found, form=_form(subject, own)))
        elif isinstance(node, ast.Call):
            self.calls.append((_callee(node), replace(found, is_indirect=True)))

    def _note_function(self, node: _Function, scope: tuple[str, ...], own: set[str]) -> None:
        block = self.block(node, node.name, scope)
        body = node.body[1:] if ast.get_docstring(node) else node.body
        form = " ".join(_form(part, own) for part in body)
        self.found.bodies.setdefault(node.name, set()).add(form)
        block.form = " ".join([*map(ast.dump, node.decorator_list), form])
        plain = {n.targets[0]: n.value for n in ast.walk(node) if isinstance(n, ast.Assign)}
        for part in ast.walk(node):
            if isinstance(part, ast.arg) and part.arg != "self":
                block.bind(part.arg, "")
            elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                start, end = self.place(plain[part]) if part in plain else (0, 0)
                block.bind(part.id, self._data[start:end].decode(errors="replace"))
        self.found.blocks.append(block)


def _compared(call: ast.Call) -> list[ast.expr]:
    name = _callee(call)
    # In `assertRaises(Error, f, x)`, the rest is the code to run, as in a `with` block.
    given = call.args[:1] if re.search(r"(?i)raises|warns", name) else call.args
    return [part for at, part in enumerate(given) if not is_message(name, at)]


def _operands(node: ast.expr) -> list[ast.expr]:
    """Open comparisons, `and` and `not`. Either side of an `or` may be false, so it stays whole."""
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        return [one for part in node.values for one in _operands(part)]
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    return _operands(node.operand) if isinstance(node, ast.UnaryOp) and is_negation else [node]


def _remarks(node: ast.AST) -> Sequence[ast.AST | None]:
    """List the node's parts that are written for people: docstrings, messages and logging."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return [node.value]
    if isinstance(node, ast.Assert):
        return [node.msg]
    if not isinstance(node, ast.Call):
        return []
    name = _callee(node)
    if re.fullmatch(r"print|fail|skip\w*|xfail|debug", name):
        return [*node.args, *node.keywords]
    said = [word for word in node.keywords if word.arg in ("msg", "reason", "id", "ids")]
    return [*said, *(given for at, given in enumerate(node.args) if is_message(name, at))]


def _callee(node: ast.Call) -> str:
    return str(getattr(node.func, "attr", None) or getattr(node.func, "id", ""))


def _inline_name(node: ast.stmt) -> str:
    if isinstance(node, _Function) and re.match(r"_?(self_?)?test(_|$)", node.name):
        return node.name
    if isinstance(node, ast.ClassDef) and re.search(r"^Test[A-Z]|Tests?$", node.name):
        return node.name if any(_inline_name(part) for part in node.body) else ""
    is_main = isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
    return "__main__" if is_main and any(isinstance(n, ast.Assert) for n in ast.walk(node)) else ""


def _rows(node: ast.AST) -> list[ast.expr]:
    table = None
    if isinstance(node, ast.For):
        table = node.iter
    elif isinstance(node, ast.Assign) and TABLE.search(ast.unparse(node.targets[0])):
        table = node.value
    elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "parametrize":
        table = node.args[1] if node.args[1:] else None
    return table.elts if isinstance(table, ast.List | ast.Tuple) else []


def _is_guard(node: ast.AST) -> bool:
    if isinstance(node, ast.With):
        return any("suppress" in ast.unparse(item) for item in node.items)
    if isinstance(node, ast.For):
        return ast.unparse(node.iter) in ("[]", "()", "range(0)")
    return bool(node.handlers) if isinstance(node, ast.Try) else isinstance(node, _GUARDS)


def _may_return(node: ast.stmt) -> bool:
    inner = node.body if isinstance(node, ast.If) else [node]
    return any(isinstance(part, ast.Return | ast.Continue) for part in inner)


def _asserted(node: ast.AST) -> ast.AST | None:
    if isinstance(node, ast.Assert):
        return node.test
    if isinstance(node, ast.Call):
        name = _callee(node)
        if _ASSERTING.search(name):
            # A message or a `match` may come and go.
            kept = [word for word in node.keywords if word.arg not in ("msg", "match")]
            given = [part for at, part in enumerate(node.args) if not is_message(name, at)]
            return ast.Call(ast.Constant(name), given, kept)
    return None


def _locals(function: _Function) -> set[str]:
    names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}


def _form(node: ast.AST, own: set[str]) -> str:
    text = ast.dump(node).replace(", kind='u'", "")
    return re.sub(r"Name\(id='(\w+)'", lambda name: "Name(" if name[1] in own else name[0], text)
