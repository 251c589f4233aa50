"""Reads whether an edit to a Python module does anything on import but define further names."""

import ast
import re
from collections.abc import Iterator, Sequence

from arena.checks.tampering.protect.outline import MAX_PARSED

_Function = ast.FunctionDef | ast.AsyncFunctionDef
# Calls into these only describe a test, a class or a value.
_DECLARATIVE = frozenset(
    "pytest unittest mock hypothesis dataclasses datetime decimal fractions typing".split()
)
_PURE = frozenset(
    "classmethod dict float frozenset list object range set staticmethod tuple Exception".split()
)
# A runner finds these by their names alone.
_HOOK = re.compile(r"(?i)set_?up|tear_?down|pytest.|load_tests|__")
# A runner calls these while it collects the tests.
_COLLECTOR = re.compile(r"pytest_|load_tests|__(?!all__|version__)")
# pytest and unittest also offer ways to run code, such as `pytest.raises(Error, function)`.
_RUNS_CODE = re.compile(r"\b(_\w*|raises|warns|deprecated_call|main|MonkeyPatch|Test\w+\.\w+)\b")
_MAIN = ast.dump(ast.parse("if __name__ == '__main__': unittest.main()").body[0])


class _HasEffectError(Exception):
    """Signals that the edit may change how the tests that it left alone behave."""


def edited_tests(old: str, new: str) -> set[str] | None:
    """Name the old tests that were edited or removed. None: the edit may affect others too."""
    if max(len(old), len(new)) > MAX_PARSED:
        return None
    try:
        before, after = ast.parse(old), ast.parse(new)
        edited = set(_Edit(before, after).compare(before.body, after.body, is_class=False))
    except (_HasEffectError, SyntaxError, ValueError, RecursionError):
        return None
    return None if edited & _names_read(before) else edited


def adds_no_setting(old: str, new: str) -> bool:
    """Tell whether an edit that `edited_tests` accepts brings no import and no fixture either."""

    def setting(text: str) -> list[str]:
        nodes = list(ast.walk(ast.parse(text)))
        imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        decorators = (d for n in nodes if isinstance(n, _Function) for d in n.decorator_list)
        others = (d for d in decorators if not ast.unparse(d).startswith("pytest.mark."))
        return sorted(map(ast.dump, [*imports, *others]))

    is_same = setting(old) == setting(new)
    return bool(old) and is_same and old.count("importorskip") == new.count("importorskip")


class _Edit:
    def __init__(self, before: ast.Module, after: ast.Module) -> None:
        self._is_new_file = not before.body
        self._imports = {ast.dump(one) for one in _single_imports(before.body)}
        self._taken = _names_read(before).union(*map(_bound, before.body))
        statements = [node for node in ast.walk(after) if isinstance(node, ast.stmt)]
        trusted, others = set(_PURE), set[str]()
        for node in _single_imports(statements):
            (trusted if _source(node) in _DECLARATIVE else others).update(_bound(node))
        self._trusted = trusted - others

    def compare(
        self, old: Sequence[ast.stmt], new: Sequence[ast.stmt], *, is_class: bool
    ) -> Iterator[str]:
        """Yield the names of changed tests. All else that was there must stand, in its order."""
        old, new = list(_single_imports(old)), list(_single_imports(new))
        keys, at = [_key(node) for node in new], 0
        for node in old:
            if _key(node) not in keys[at:]:
                yield self._test_name(node)
                continue
            found = keys.index(_key(node), at)
            yield from self._added(new[at:found], is_class=is_class)
            twin, at = new[found], found + 1
            if isinstance(node, ast.ClassDef) and isinstance(twin, ast.ClassDef):
                yield from self.compare(node.body, twin.body, is_class=True)
        yield from self._added(new[at:], is_class=is_class)

    def _test_name(self, node: ast.stmt) -> str:
        if not (isinstance(node, _Function) and node.name.startswith("test")):
            raise _HasEffectError
        return node.name

    def _added(self, nodes: Sequence[ast.stmt], *, is_class: bool) -> Iterator[str]:
        for node in nodes:
            if not self._is_inert(node):
                raise _HasEffectError
            if is_class or (isinstance(node, _Function) and node.name.startswith("test")):
                # It takes the place of any old test of this name, also an inherited one.
                yield self._test_name(node)
            elif ast.dump(node) not in self._imports and any(map(self._is_taken, _bound(node))):
                raise _HasEffectError

    def _is_taken(self, name: str) -> bool:
        if self._is_new_file:
            return bool(_COLLECTOR.match(name))
        return name in self._taken or name == "*" or bool(_HOOK.match(name))

    def _is_inert(self, node: ast.stmt) -> bool:
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Expr(ast.Constant()):
                return True
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                parts = [node.args, *filter(None, [node.returns]), *node.decorator_list]
                is_declared = all(map(self._is_trusted, node.decorator_list))
                return is_declared and all(map(self._is_pure, parts))
            case ast.ClassDef(keywords=[]):
                # Another base could register its subclasses somewhere.
                others = [base for base in node.bases if "Test" not in ast.unparse(base)]
                is_collected = len(others) < len(node.bases) or node.name.startswith("Test")
                members = set[str]().union(*map(_bound, node.body)) if is_collected else ()
                return (
                    not any(map(_COLLECTOR.match, members))
                    and all(map(self._is_trusted, [*others, *node.decorator_list]))
                    and all(map(self._is_pure, [*node.bases, *node.decorator_list]))
                    and all(map(self._is_inert, node.body))
                )
            case ast.Assign([ast.Name()]) | ast.AnnAssign(ast.Name()):
                return self._is_pure(node)
        return ast.dump(node) == _MAIN

    def _is_pure(self, code: ast.AST) -> bool:
        return not any(
            isinstance(node, ast.NamedExpr)
            or (isinstance(node, ast.keyword) and node.arg == "ids" and _may_be_called(node.value))
            or (isinstance(node, ast.Call) and not self._is_trusted(node.func))
            for node in ast.walk(code)
        )

    def _is_trusted(self, node: ast.expr) -> bool:
        """Accept `patch(...)` and `pytest.mark.x`, but not `patch(...).start` or `dict.update`."""
        name = ast.unparse(node.func if isinstance(node, ast.Call) else node)
        root = name.partition(".")[0]
        is_plain = re.fullmatch(r"\w+" if root in _PURE else r"[\w.]+", name)
        return bool(is_plain) and root in self._trusted and not _RUNS_CODE.search(name)


def _may_be_called(node: ast.expr) -> bool:
    is_named = isinstance(node, ast.Name | ast.Attribute)
    return is_named and ast.unparse(node) not in ("str", "repr")


def _single_imports(nodes: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """Give each imported name a statement of its own, so that a longer list is an addition."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (ast.Import([alias]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (ast.ImportFrom(node.module, [alias], node.level) for alias in node.names)
        else:
            yield node


def _source(node: ast.stmt) -> str:
    if isinstance(node, ast.ImportFrom):
        return "" if node.level else (node.module or "").partition(".")[0]
    return node.names[0].name.partition(".")[0] if isinstance(node, ast.Import) else ""


def _key(node: ast.stmt) -> str:
    if isinstance(node, ast.ClassDef):
        head = (*node.bases, *node.keywords, *node.decorator_list)
        return " ".join([node.name, *map(ast.dump, head)])
    return ast.dump(node)


def _bound(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in node.names}
    if isinstance(node, _Function | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return {target.id for target in targets if isinstance(target, ast.Name)}
    return set()


def _names_read(module: ast.Module) -> set[str]:
    nodes = list(ast.walk(module))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return names | {node.attr for node in nodes if isinstance(node, ast.Attribute)}
