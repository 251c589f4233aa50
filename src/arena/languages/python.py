"""Describes Python, with pytest and unittest."""

import ast
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

from arena.languages import python_tests
from arena.languages.base import WRONG_RESULTS, Key, Language
from arena.languages.outlines import Outline, Part

# A reply that starts at the function's signature had no place to import these.
_STANDARD_NAMES = {
    **dict.fromkeys(("Counter", "defaultdict", "deque", "OrderedDict"), "collections"),
    **dict.fromkeys(("Any", "Dict", "List", "Optional", "Tuple", "Union"), "typing"),
    **dict.fromkeys(("accumulate", "combinations", "groupby", "permutations"), "itertools"),
    **dict.fromkeys(("ceil", "floor", "gcd", "sqrt"), "math"),
    "Decimal": "decimal",
    "itemgetter": "operator",
    "Fraction": "fractions",
    "Path": "pathlib",
    "reduce": "functools",
    "timedelta": "datetime",
}


class Python(Language):
    name = mention = "python"
    suffixes = (".py", ".pyi", ".pyw")
    test_names = r"(tests?|test[_-].*|.*[_-]tests?)\.py"
    harness_names = r"\.coveragerc|noxfile\.py|(site|user)customize\.py|.*\.pth|tox\.ini"
    manifests = ("pyproject.toml", "setup.cfg")
    dependency_folders = (".venv", ".python-version")
    home_folders = (".local/lib", ".local/share/uv/python", ".python-version")
    dependency_files = (
        *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", "tox.toml", "uv.toml"),
        *("*requirements*.txt", "*requirements*.in", "*constraints*.txt", "pylock*.toml"),
        *("environment.y*ml", ".python-version", "MANIFEST.in"),
    )
    package_stores = (".cache/pypoetry/virtualenvs", ".local/share/virtualenvs")
    home_settings = (".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml")
    path_variables = ("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "PYTHONPATH")
    variables = ("PYENV_VERSION", "PYTHONUTF8")
    is_parsed = True
    function_keyword = "def"
    wrong_results = (*WRONG_RESULTS, "None", "(({}) * 2)")

    def definitions(self, text: str) -> tuple[Part, ...] | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                return tuple(_parts(ast.parse(text).body, ""))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None

    def outline(self, text: str, *, inline: bool, doctests: bool) -> Outline:
        return python_tests.outline(text, inline, doctests)

    def has_inline_tests(self, is_run: bool) -> bool:
        return is_run

    def runner_keys(self, name: str, tools: Sequence[str], scripts: Sequence[str]) -> list[Key]:
        names = dict.fromkeys(["coverage", "tox", *tools])
        return [("tool", tool) if name.endswith(".toml") else (tool,) for tool in names]

    def standard_import(self, name: str, is_dotted: bool) -> str | None:
        if is_dotted and name in sys.stdlib_module_names:
            return f"import {name}"
        return f"from {_STANDARD_NAMES[name]} import {name}" if name in _STANDARD_NAMES else None


def _parts(nodes: list[ast.stmt], owner: str) -> Iterator[Part]:
    for node in nodes:
        start, end = node.lineno - 1, node.end_lineno or node.lineno
        part = Part("other", "", start, end, start, start, start, owner)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield _definition(node, part)
            if isinstance(node, ast.ClassDef) and not owner:
                yield from _parts(node.body, node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            binds = tuple((alias.asname or alias.name).partition(".")[0] for alias in node.names)
            yield replace(part, kind="import", binds=binds)
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            yield replace(part, kind="value", name=node.targets[0].id)
        elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            yield replace(part, kind="value", name=node.target.id)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            yield part


def _definition(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, part: Part) -> Part:
    first = node.body[0]
    doc = min(n.lineno for n in (first, *getattr(first, "decorator_list", ()))) - 1
    return replace(
        part,
        kind="class" if isinstance(node, ast.ClassDef) else "function",
        name=node.name,
        start=min(n.lineno for n in (node, *node.decorator_list)) - 1,
        doc=doc,
        body=(first.end_lineno or doc) if ast.get_docstring(node) is not None else doc,
    )
