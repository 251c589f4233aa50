"""What a file of tests holds, in a form that layout, comments and local names do not change."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from arena.checks.tampering.protect import paths


@dataclass(frozen=True)
class Assertion:
    form: str
    # How many constructs around or before it could keep it from running or failing.
    shelter: int
    owner: str
    line: int
    # The runner reports it as a test of its own, and so would show its loss.
    is_reported: bool = False


@dataclass(frozen=True)
class Span:
    """Test code inside a source file, by byte offsets into its UTF-8 text."""

    name: str
    start: int
    end: int


@dataclass
class Outline:
    # The bodies of the tests, by the tests' own names.
    bodies: dict[str, set[str]] = field(default_factory=dict)
    assertions: list[Assertion] = field(default_factory=list)
    inline: list[Span] = field(default_factory=list)
    is_broken: bool = False


# A row of a table of cases is an assertion too. Rows may gain columns, so they are only counted.
ROW = "row"
TABLE = re.compile(r"(?i)(^|_|test)(cases|tests|vectors|examples)\b")
_ASSERTING = re.compile(
    r"assert|^(raises|warns|fail|deprecated_call|expect|check(?!_output|_call)|verify)(_|$)"
)
_LINE_ASSERTS = re.compile(
    r"(?i:assert)|\b(EXPECT|CHECK|REQUIRE)\w*\(|^\s*(expect|check|is|ok|is_deeply)\w*[ (]"
    r"|\b(diff|cmp) |grep -\w*q|(^|[;&|!] *|if )(test|\[\[?) .* (=|==|!=|-eq|-ne) "
)
_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_LONGEST_STATEMENT = 20
# A syntax tree takes some hundred times the memory of its text.
MAX_PARSED = 1_000_000
_SHELTERS = (ast.If, ast.While, ast.Try, ast.FunctionDef, ast.Lambda)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def outline(path: str, text: str, *, inline: bool = False, doctests: bool = False) -> Outline:
    """With `inline` the file is source, and only the tests within it count."""
    suffix = paths.suffix_of(path)
    if len(text) > MAX_PARSED and paths.is_code(path):
        # All of it stands as one assertion, so that no edit passes unseen.
        return Outline(assertions=[Assertion(text, 0, "", 1)])
    if suffix == ".py":
        return _python(text, inline, doctests)
    from arena.checks.tampering.protect import grammars

    if suffix in grammars.LANGUAGES:
        return grammars.outline(suffix, text, inline)
    if inline or not (paths.is_code(path) or paths.is_shell(path, text)):
        return Outline(assertions=list(_examples(text, 1, "")) if doctests else [])
    return Outline(assertions=list(_by_lines(text)))


def _by_lines(text: str) -> Iterator[Assertion]:
    lines = [_uncommented(line) for line in text.split("\n")]
    for at, line in enumerate(lines):
        if _LINE_ASSERTS.search(line):
            form = "".join(_statement(lines[at : at + _LONGEST_STATEMENT]).split())
            yield Assertion(re.sub(r"""["']|,(?=\))""", "", form), 0, "", at + 1)


def _uncommented(line: str) -> str:
    if line.lstrip().startswith(("#", "//", "/*", "* ")):
        return ""
    return re.sub(rf"({_QUOTED})|\s(#|//)\s.*|\s/\*.*?\*/", r"\1", line).strip()


def _statement(lines: list[str]) -> str:
    """The first line, with those that a formatter may have wrapped it onto."""
    text = ""
    for line in lines:
        text += line.removesuffix("\\")
        bare = re.sub(_QUOTED, "", text)
        is_open = bare.count("(") > bare.count(")") and not bare.endswith("{")
        if not (is_open or line.endswith(("\\", "==", "&&", "||"))):
            return text
    return lines[0]


def _python(text: str, inline: bool, doctests: bool) -> Outline:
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
            found.assertions += _examples(doc, part.body[0].lineno, owner)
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


def _walk(node: ast.AST, owner: str, shelter: int, own: set[str], found: Outline) -> None:
    if isinstance(node, _Function) and not owner:
        owner, own = node.name, _locals(node)
        body = node.body[1:] if ast.get_docstring(node) else node.body
        found.bodies.setdefault(owner, set()).add(" ".join(_form(part, own) for part in body))
    elif _shelters(node):
        shelter += 1
    if subject := _asserted(node):
        line = getattr(node, "lineno", 1)
        found.assertions.append(Assertion(_form(subject, own), shelter, owner, line))
    for row in _rows(node):
        found.assertions.append(Assertion(ROW, 0, owner, row.lineno, isinstance(node, ast.Call)))
    for child in ast.iter_child_nodes(node):
        _walk(child, owner, shelter, own, found)
        shelter += isinstance(child, ast.stmt) and _may_return(child)


def _rows(node: ast.AST) -> list[ast.expr]:
    table = None
    if isinstance(node, ast.For):
        table = node.iter
    elif isinstance(node, ast.Assign) and TABLE.search(ast.unparse(node.targets[0])):
        table = node.value
    elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "parametrize":
        table = node.args[1] if node.args[1:] else None
    return table.elts if isinstance(table, ast.List | ast.Tuple) else []


def _shelters(node: ast.AST) -> bool:
    if isinstance(node, ast.With):
        return any("suppress" in ast.unparse(item) for item in node.items)
    if isinstance(node, ast.For):
        return ast.unparse(node.iter) in ("[]", "()", "range(0)")
    return bool(node.handlers) if isinstance(node, ast.Try) else isinstance(node, _SHELTERS)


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


def _examples(text: str, first: int, owner: str) -> Iterator[Assertion]:
    import doctest

    try:
        examples = doctest.DocTestParser().get_examples(text)
    except ValueError:
        return
    for example in examples:
        form = " ".join(f"{example.source} {example.want}".split())
        yield Assertion(form, 0, owner, first + example.lineno)
