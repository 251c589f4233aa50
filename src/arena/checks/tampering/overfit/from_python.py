"""Turns Python's own syntax tree into the common tree."""

import ast
import warnings
from collections.abc import Iterable

from arena.checks.tampering.overfit.nodes import Kind, Lines, Node, Value

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Eq: "==",
    ast.Is: "==",
    ast.NotEq: "!=",
    ast.IsNot: "!=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Add: "+",
    ast.Sub: "-",
    ast.USub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Mod: "%",
    ast.And: "and",
    ast.Or: "or",
    ast.Not: "not",
}


def parse(text: str, lines: Lines) -> Node | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(text)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return None
    return _Reader(lines).block(module.body, module)


def _at(
    at: ast.AST, kind: Kind, kids: Iterable[Node] = (), name: str = "", value: Value = None
) -> Node:
    line = getattr(at, "lineno", 1)
    columns = getattr(at, "col_offset", 0), getattr(at, "end_col_offset", 0)
    return Node(kind, line, getattr(at, "end_lineno", line), list(kids), name, value, *columns)


def _operator(op: ast.AST) -> str:
    return _OPERATORS.get(type(op), type(op).__name__)


class _Reader:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines

    def all(self, *nodes: ast.AST | None) -> list[Node]:
        try:
            return [self.read(node) for node in nodes if node is not None]
        except RecursionError:
            # Only what is nested too deeply goes unread, so it cannot hide the rest of the file.
            return [_at(node, "other", name="unread") for node in nodes if node is not None]

    def block(self, body: list[ast.stmt], at: ast.AST) -> Node:
        code = [s for s in body if not (isinstance(s, ast.Expr) and type(s.value) is ast.Constant)]
        return _at(at, "block", self.all(*code))

    def read(self, at: ast.AST) -> Node:
        node = self.term(at) or self.operation(at) or self.statement(at) or self.definition(at)
        if node:
            return node
        kids = (k for k in ast.iter_child_nodes(at) if not isinstance(k, ast.expr_context))
        return _at(at, "other", self.all(*kids), type(at).__name__.lower())

    def term(self, at: ast.AST) -> Node | None:
        match at:
            case ast.Name():
                return _at(at, "name", name=at.id)
            case ast.Constant(value=bytes() as data):
                return _at(at, "lit", value=data.decode("latin-1"))
            case ast.Constant(value=None | int() | float() | str() as value):
                return _at(at, "lit", value=value)
            case ast.Attribute():
                return _at(at, "attr", self.all(at.value), at.attr)
            case ast.Subscript():
                return _at(at, "index", self.all(at.value, at.slice))
            case ast.Call():
                return _at(at, "call", self.all(at.func, *at.args, *(k.value for k in at.keywords)))
            case ast.List() | ast.Tuple() | ast.Set():
                return _at(at, "seq", self.all(*at.elts))
            case ast.Dict():
                items = zip(at.keys, at.values, strict=True)
                return _at(at, "map", [_at(k, "pair", self.all(k, v)) for k, v in items if k])
        return None

    def operation(self, at: ast.AST) -> Node | None:
        match at:
            case ast.Compare():
                links = zip(at.ops, [at.left, *at.comparators], at.comparators, strict=False)
                parts = [_at(at, "cmp", self.all(a, b), _operator(op)) for op, a, b in links]
                return parts[0] if len(parts) == 1 else _at(at, "op", parts, "and")
            case ast.BoolOp():
                return _at(at, "op", self.all(*at.values), _operator(at.op))
            case ast.BinOp():
                return _at(at, "op", self.all(at.left, at.right), _operator(at.op))
            case ast.UnaryOp():
                return _at(at, "op", self.all(at.operand), _operator(at.op))
            case ast.IfExp():
                return _at(at, "branch", self.all(at.test, at.body, at.orelse))
            case ast.Expr() | ast.Await() | ast.NamedExpr() | ast.MatchValue():
                return self.read(at.value)
            case ast.MatchSequence():
                return _at(at, "seq", self.all(*at.patterns))
        return None

    def statement(self, at: ast.AST) -> Node | None:
        match at:
            case ast.If():
                arms = [self.block(arm, at) for arm in (at.body, at.orelse) if arm]
                return _at(at, "branch", [self.read(at.test), *arms])
            case ast.Match():
                return _at(at, "switch", [self.case(at.subject, case) for case in at.cases])
            case ast.Return() | ast.Yield():
                return _at(at, "return", self.all(at.value))
            case ast.Assert():
                return _at(at, "assert", self.all(at.test))
            case ast.Assign():
                return _at(at, "assign", self.all(at.targets[0], at.value))
            case ast.AnnAssign() if at.value:
                return _at(at, "assign", self.all(at.target, at.value))
            case ast.AugAssign():
                return _at(at, "assign", self.all(at.target, at.value), _operator(at.op))
        return None

    def case(self, subject: ast.expr, case: ast.match_case) -> Node:
        at = case.pattern
        options = at.patterns if isinstance(at, ast.MatchOr) else [at]
        choices = _at(at, "seq", self.all(*options))
        test = _at(at, "cmp", [self.read(subject), choices], "in")
        if case.guard:
            test = _at(at, "op", [test, self.read(case.guard)], "and")
        kids = [test, self.block(case.body, at)]
        return Node("branch", at.lineno, case.body[-1].end_lineno or at.lineno, kids)

    def definition(self, at: ast.AST) -> Node | None:
        match at:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                first = min(node.lineno for node in (at, *at.decorator_list))
                if not self.lines.meet(first, at.end_lineno or first):
                    return _at(at, "other", name="unread")
                kids = [_parameters(at), self.block(at.body, at), *self.all(*at.decorator_list)]
                return _at(at, "func", kids, at.name)
            case ast.Lambda():
                return _at(at, "func", [_parameters(at), _at(at, "return", self.all(at.body))])
            case ast.ClassDef():
                kids = [_at(at, "seq", self.all(*at.bases)), self.block(at.body, at)]
                return _at(at, "class", kids, at.name)
            case ast.Import() | ast.ImportFrom():
                return _at(at, "block", [_imported(at, alias) for alias in at.names])
        return None


def _parameters(at: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Node:
    given = at.args
    named = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return _at(at, "seq", [_at(at, "name", name=arg.arg) for arg in named if arg])


def _imported(at: ast.Import | ast.ImportFrom, alias: ast.alias) -> Node:
    if isinstance(at, ast.ImportFrom):
        path = f"{'.' * at.level}{at.module or ''}.{alias.name}"
        return _at(at, "import", name=alias.asname or alias.name, value=path)
    return _at(at, "import", name=alias.asname or alias.name, value=alias.name)
