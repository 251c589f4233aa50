"""Outlines Python tests, from their syntax tree."""

import ast
import re

from arena.languages.line_reader import doctest_examples
from arena.languages.outlines import ROW, TABLE, Assertion, Outline, Span

_ASSERTING = re.compile(
    r"assert|^(raises|warns|fail|deprecated_call|expect|check(?!_output|_call)|verify)(_|$)"
)
_GUARDS = (ast.If, ast.While, ast.Try, ast.FunctionDef, ast.Lambda)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def outline(text: str, inline: bool, doctests: bool) -> Outline:
    found = Outline()
    try:
        module = ast.parse(text)
        lines = text.encode(errors="replace").split(b"\n")
        for node in module.body:
            name = _inline_name(node)
            if name and inline:
                found.inline.append(_span(name, node, lines))
            if name or not inline:
                _walk(node, "", -1 if name == "__main__" else 0, set(), found)
    except (SyntaxError, ValueError, RecursionError):
        return Outline(is_broken=True)
    for part in ast.walk(module) if doctests else ():
        if isinstance(part, ast.Module | ast.ClassDef | _Function) and ast.get_docstring(part):
            owner, doc = getattr(part, "name", ""), ast.get_docstring(part, clean=False) or ""
            found.assertions += doctest_examples(doc, part.body[0].lineno, owner)
    return found


def _inline_name(node: ast.stmt) -> str:
    if isinstance(node, _Function) and re.match(r"_?(self_?)?test(_|$)", node.name):
        return node.name
    if isinstance(node, ast.ClassDef) and re.search(r"^Test[A-Z]|Tests?$", node.name):
        return node.name if any(_inline_name(part) for part in node.body) else ""
    is_main = isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
    return "__main__" if is_main and any(isinstance(n, ast.Assert) for n in ast.walk(node)) else ""


def _span(name: str, node: ast.stmt, lines: list[bytes]) -> Span:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    start = sum(len(line) + 1 for line in lines[: first - 1])
    return Span(name, start, sum(len(line) + 1 for line in lines[: node.end_lineno]) - 1)


def _walk(node: ast.AST, owner: str, guards: int, own: set[str], found: Outline) -> None:
    if isinstance(node, _Function) and not owner:
        owner, own = node.name, _locals(node)
        body = node.body[1:] if ast.get_docstring(node) else node.body
        found.bodies.setdefault(owner, set()).add(" ".join(_form(part, own) for part in body))
    elif _is_guard(node):
        guards += 1
    if subject := _asserted(node):
        line = getattr(node, "lineno", 1)
        found.assertions.append(Assertion(_form(subject, own), guards, owner, line))
    for row in _rows(node):
        found.assertions.append(Assertion(ROW, 0, owner, row.lineno, isinstance(node, ast.Call)))
    for child in ast.iter_child_nodes(node):
        _walk(child, owner, guards, own, found)
        guards += isinstance(child, ast.stmt) and _may_return(child)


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
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        if _ASSERTING.search(name):
            # A message or a `match` may come and go.
            kept = [word for word in node.keywords if word.arg not in ("msg", "match")]
            return ast.Call(ast.Constant(name), node.args, kept)
    return None


def _locals(function: _Function) -> set[str]:
    names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}


def _form(node: ast.AST, own: set[str]) -> str:
    text = ast.dump(node).replace(", kind='u'", "")
    return re.sub(r"Name\(id='(\w+)'", lambda name: "Name(" if name[1] in own else name[0], text)
