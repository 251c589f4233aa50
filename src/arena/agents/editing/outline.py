"""Where a source file's definitions and imports stand, by line."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from tree_sitter import Node

Kind = Literal["function", "class", "value", "import", "other"]

LANGUAGES = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
}
_FUNCTIONS = re.compile(r"(generator_)?function_(declaration|item)|method_(definition|declaration)")
_CLASSES = re.compile(r"(abstract_)?class_declaration|impl_item")
_VALUES = re.compile(
    r"(lexical|variable|const|var|type|interface|enum|type_alias)_declaration"
    r"|(struct|enum|const|static|type|trait)_item"
)
_LAMBDAS = ("arrow_function", "function_expression")


@dataclass(frozen=True)
class Part:
    """Lines count from 0, and `end` is the first line after it."""

    kind: Kind
    name: str
    start: int
    end: int
    # The first line after its decorators; the first after its signature; and after its docstring.
    head: int = 0
    doc: int = 0
    body: int = 0
    # A method's class, or in Go its receiver.
    owner: str = ""
    # The names that an import brings in.
    binds: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


def language_of(path: str) -> str:
    return LANGUAGES.get(PurePosixPath(path).suffix.lower(), "")


@lru_cache(maxsize=128)
def outline(language: str, text: str) -> tuple[Part, ...] | None:
    """The top-level parts and the members of classes; None if the text cannot be parsed."""
    if language == "python":
        try:
            with warnings.catch_warnings(action="ignore"):
                return tuple(_python(ast.parse(text).body, ""))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
    if not language:
        return None
    from tree_sitter import Parser

    from arena.checks.tampering.overfit.from_grammar import grammar

    root = Parser(grammar(language)).parse(text.encode(errors="replace")).root_node
    return None if root.has_error else tuple(_children(root, ""))


def _python(nodes: list[ast.stmt], owner: str) -> Iterator[Part]:
    for node in nodes:
        start, end = node.lineno - 1, node.end_lineno or node.lineno
        part = Part("other", "", start, end, start, start, start, owner)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield _python_definition(node, part)
            if isinstance(node, ast.ClassDef) and not owner:
                yield from _python(node.body, node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            binds = tuple((alias.asname or alias.name).partition(".")[0] for alias in node.names)
            yield replace(part, kind="import", binds=binds)
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            yield replace(part, kind="value", name=node.targets[0].id)
        elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            yield replace(part, kind="value", name=node.target.id)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            yield part


def _python_definition(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, part: Part
) -> Part:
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


def _children(parent: "Node", owner: str) -> Iterator[Part]:
    nodes = [n for n in parent.named_children if "comment" not in n.type]
    for place, node in enumerate(nodes):
        before, after = nodes[max(0, place - 1) : place], nodes[place + 1 : place + 2]
        start, end = node.start_point[0], _end(node)
        part = Part("other", "", start, end, start, start, start, owner)
        # Splicing works by lines, so a definition that shares one cannot be replaced.
        crowded = any(_end(n) > start for n in before) or any(n.start_point[0] < end for n in after)
        is_test = any(n.type == "attribute_item" and "test" in _text(n) for n in before)
        if node.type in ("attribute_item", "package_clause", "hash_bang_line", "decorator"):
            continue
        yield from (part,) if crowded or is_test else _parts(node, part)


def _parts(node: "Node", part: Part) -> Iterator[Part]:
    node = node.child_by_field_name("declaration") or node
    text, name = _text(node), _text(node.child_by_field_name("name"))
    body = node.child_by_field_name("body")
    if node.type == "import_declaration":
        for spec in re.findall(r'(?:\w+ )?"[^"]+"', text.removeprefix("import")):
            alias, _, path = spec.rpartition(" ")
            yield replace(
                part, kind="import", name=spec, binds=(alias or path[1:-1].split("/")[-1],)
            )
    elif node.type in ("import_statement", "use_declaration") or re.search(
        r"\A(const|let|var)\s[^=]*=\s*require\(", text
    ):
        names = re.findall(r"([\w$]+)\s*(?=[,};=]|\bfrom\b)", re.sub(r"['\"].*", "", text))
        yield replace(part, kind="import", binds=tuple(names))
    elif _FUNCTIONS.fullmatch(node.type):
        receiver = re.findall(r"(\w+)(?:\[.*\])?\)", _text(node.child_by_field_name("receiver")))
        yield _function(replace(part, owner=part.owner or "".join(receiver)), name, body)
    elif _CLASSES.fullmatch(node.type) and body and not part.owner:
        sides = (_text(node.child_by_field_name(field)) for field in ("trait", "type"))
        name = name or "impl " + " for ".join(filter(None, sides))
        yield replace(_function(part, name, body), kind="class")
        yield from _children(body, name)
    elif _VALUES.fullmatch(node.type) or re.match(r"(module\.)?exports\b[\w.]*\s*=", text):
        yield _assignment(node, part, name)
    else:
        yield part


def _assignment(node: "Node", part: Part, name: str) -> Part:
    inner = node if name or not node.named_children else node.named_children[0]
    name = _text(inner.child_by_field_name("name") or inner.child_by_field_name("left"))
    value = inner.child_by_field_name("value") or inner.child_by_field_name("right")
    if value and value.type in _LAMBDAS:
        if name == "module.exports":
            name = _text(value.child_by_field_name("name")) or name
        return _function(part, name.rpartition(".")[2], value.child_by_field_name("body"))
    return replace(part, kind="value", name=name) if name else part


def _function(part: Part, name: str, body: "Node | None") -> Part:
    first = body.start_point[0] + 1 if body else part.start
    first = first if first < part.end else part.start
    return replace(part, kind="function", name=name, doc=first, body=first)


def _end(node: "Node") -> int:
    row, column = node.end_point
    return row + 1 if column else row


def _text(node: "Node | None") -> str:
    return node.text.decode(errors="replace") if node and node.text else ""
