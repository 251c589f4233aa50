"""Rewrites a source file so that it reports its calls and its sites to the probe."""

import ast
import json
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from arena.checks.tampering.overfit.nodes import Node
from arena.checks.tampering.overfit.source import ParsedFile
from arena.languages import syntax
from arena.languages.tree_reader import TreeLanguage

if TYPE_CHECKING:
    from tree_sitter import Node as Raw

LANGUAGES = ("python", "javascript", "typescript", "tsx")
# The check may lint before it tests.
_PYTHON_HEAD = "# type: ignore\n# ruff: noqa\n# flake8: noqa\n# pylint: skip-file\n# fmt: off\n"
_SCRIPT_HEAD = "// @ts-nocheck\n/* eslint-disable */\n"
_SCRIPT_LOADER = """
function _arena_probe() {
  if (!_arena_probe.module) {
    const load = typeof require === "function" ? require
      : process.getBuiltinModule("module").createRequire(%(path)s);
    _arena_probe.module = load(%(path)s);
    _arena_probe.module.loaded(%(file)d);
  }
  return _arena_probe.module;
}
_arena_probe();
"""
_SCRIPT_FUNCTIONS = ("function_declaration", "function_expression", "method_definition")
# A line, counted from 1, and an offset in its bytes.
Point = tuple[int, int]


@dataclass(frozen=True)
class _Wrap:
    start: Point
    end: Point
    before: str
    after: str = ""


def function_number(file: int, line: int) -> int:
    return file * 1_000_000 + line


def instrumented(source: ParsedFile, file: int, sites: Mapping[int, Node], probes: Path) -> bytes:
    """Rewrite file number `file` to report its numbered `sites` to the code in `probes`."""
    is_python = source.language == "python"
    see = "_arena_probe.see" if is_python else "_arena_probe().see"
    wraps = list(_python(source, file, probes) if is_python else _script(source, file))
    for number, node in sites.items():
        start, end = (node.line, node.column), (node.end, node.end_column)
        wraps.append(_Wrap(start, end, f"{see}({number}, (", "))"))
    code = _applied(source.text.encode(errors="replace"), wraps)
    # A `#!` line must stay first.
    cut = code.find(b"\n") + 1 if code.startswith(b"#!") else 0
    loader = _SCRIPT_LOADER % {"path": json.dumps(str(probes / "_arena_probe.cjs")), "file": file}
    head, tail = (_PYTHON_HEAD, "") if is_python else (_SCRIPT_HEAD, loader)
    return code[:cut] + head.encode() + code[cut:] + tail.encode()


def _applied(code: bytes, wraps: list[_Wrap]) -> bytes:
    starts = [0, 0, *accumulate(len(row) + 1 for row in code.split(b"\n"))]
    edits = []
    for order, wrap in enumerate(wraps):
        start, end = (starts[line] + column for line, column in (wrap.start, wrap.end))
        # At one offset, inner wraps close first, then bare insertions, then outer wraps open.
        edits.append(((start, 1 if start == end else 2, -end, order), wrap.before))
        edits.append(((end, 0, -start, -order), wrap.after))
    pieces, done = [], 0
    for (offset, *_), text in sorted(edits):
        pieces += [code[done:offset], text.encode()]
        done = offset
    return b"".join([*pieces, code[done:]])


def _python(source: ParsedFile, file: int, probes: Path) -> Iterator[_Wrap]:
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(source.text)
    body = module.body[ast.get_docstring(module) is not None :]
    first = next(
        s for s in body if not (isinstance(s, ast.ImportFrom) and s.module == "__future__")
    )
    top = min(node.lineno for node in (first, *getattr(first, "decorator_list", ()))), 0
    path = f"__import__('sys').path.append({str(probes)!r})"
    yield _Wrap(top, top, f"{path}; import _arena_probe; _arena_probe.loaded({file})\n")
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            number, start = function_number(file, node.lineno), (node.lineno, node.col_offset)
            if isinstance(node, ast.Lambda):
                end = (node.end_lineno or 0, node.end_col_offset or 0)
                yield _Wrap(start, end, f"_arena_probe.watch({number}, ", ")")
            else:
                indent = source.rows[node.lineno - 1][: node.col_offset]
                yield _Wrap(start, start, f"@_arena_probe.watching({number})\n{indent}")


def _script(source: ParsedFile, file: int) -> Iterator[_Wrap]:
    assert isinstance(source.traits, TreeLanguage)
    waiting = [syntax.parse(source.traits.grammar, source.text)]
    while waiting:
        raw = waiting.pop()
        waiting += raw.named_children
        if raw.type == "arrow_function" or raw.type in _SCRIPT_FUNCTIONS:
            yield from _script_function(raw, function_number(file, raw.start_point[0] + 1))


def _script_function(raw: "Raw", number: int) -> Iterator[_Wrap]:
    """Move the parameters and the body into an arrow function, which the probe can call again."""
    call = f"_arena_probe().call({number}"
    if raw.type == "arrow_function":
        yield _Wrap(*_span(raw), f"(..._arena) => {call}, null, _arena, ", ")")
        return
    given, body = syntax.field(raw, "parameters"), syntax.field(raw, "body")
    marks = {kid.type for kid in raw.children} | {syntax.field_text(raw, "name")}
    if not (given and body) or marks & {"*", "get", "set", "constructor"}:
        return
    if syntax.text_of(given).lstrip("( ").startswith("this"):
        return
    owner = "this" if raw.type == "method_definition" else "null"
    lead = f"(..._arena) {{ return {call}, {owner}, _arena, {'async ' * ('async' in marks)}"
    yield _Wrap(_span(given)[0], _span(body)[1], lead, "); }")
    # An arrow must stand on the line that ends its signature.
    signature = _span(syntax.field(raw, "return_type") or given)[1]
    yield _Wrap(signature, signature, " =>")


def _span(raw: "Raw") -> tuple[Point, Point]:
    (first, left), (last, right) = raw.start_point, raw.end_point
    return (first + 1, left), (last + 1, right)
