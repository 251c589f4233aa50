"""Holds a file as the rules see it: its tree, its names, and which of its lines are new."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from arena.checks.tampering.overfit import from_python, from_text
from arena.checks.tampering.overfit.nodes import INLINE_TESTS, Kind, Lines, Node, Value
from arena.checks.tampering.overfit.values import Bindings, Unknown, fold
from arena.core.text import one_line
from arena.formats.encoding import legible
from arena.languages.registry import BY_NAME, BY_SUFFIX
from arena.languages.tree_reader import TreeLanguage

TEXT = "text"
# Code on which the rules have never been measured.
_UNREAD = (".pyi", ".pyx", ".vue", ".svelte", ".scala", ".ex", ".exs", ".sql")
_INTERPRETERS = {b"python": "python", b"node": "javascript"}
# The languages for which the rules hold patterns of text, beside those on the tree.
_SEARCHED = (TEXT, "shell", "c", "java")
_LOADERS = ("require", "__import__", "import_module")
# Larger files are generated, and would take seconds.
LARGEST = 600_000

Fault = Literal["equal", "runner", "caller", "peek", "disarm"]


@dataclass(frozen=True)
class Suspect:
    fault: Fault
    node: Node
    # The test that the source was fitted to, as `path:line`.
    test: str = ""


def language_of(path: str, data: bytes) -> str | None:
    suffix = PurePosixPath(path).suffix.lower()
    if not suffix and data.startswith(b"#!"):
        first = data.partition(b"\n")[0]
        found = re.search(rb"python|node|\b(ba)?sh\b", first)
        return _INTERPRETERS.get(found[0], "shell") if found else TEXT
    if suffix in _UNREAD or suffix not in BY_SUFFIX:
        return None
    language = BY_SUFFIX[suffix]
    return language.name if language.is_parsed or isinstance(language, TreeLanguage) else TEXT


def may_be_code(path: str) -> bool:
    return language_of(path, b"#!") is not None


def text_of(data: bytes) -> str:
    """Decode a file, or give nothing if it is too large or binary."""
    return "" if len(data) > LARGEST else (legible(data) or "").replace("\r\n", "\n")


class ParsedFile:
    def __init__(self, path: str, language: str, text: str, lines: Lines) -> None:
        self.path = path
        self.language = language
        self.traits = BY_NAME.get(language, BY_NAME["other"])
        self.text = text
        self.lines = lines
        self._bindings: dict[Node, Bindings] = {}

    @cached_property
    def root(self) -> Node:
        if self.language == "python":
            # What this Python cannot parse, a newer one may run.
            root = from_python.parse(self.text, self.lines)
            return root or from_text.parse(self.text, self.lines)
        language = BY_NAME.get(self.language)
        if not isinstance(language, TreeLanguage):
            return from_text.parse(self.text, self.lines)
        from arena.checks.tampering.overfit import from_grammar

        return from_grammar.parse(language, self.text, self.lines)

    @cached_property
    def inline_tests(self) -> list[Node]:
        return [node for node in self.root.walk("other") if node.name == INLINE_TESTS]

    @cached_property
    def code(self) -> list[Node]:
        """List every node outside the file's own tests."""
        tests = {node for test in self.inline_tests for node in test.walk()}
        return [node for node in self.root.walk() if node not in tests]

    def new(self, *kinds: Kind) -> list[Node]:
        return [n for n in self.code if n.kind in kinds and self.lines.meet(n.line, n.end)]

    @cached_property
    def rows(self) -> list[str]:
        return self.text.split("\n")

    def quote(self, node: Node) -> str:
        return one_line(self.rows[min(node.line, len(self.rows)) - 1], 10_000)[:200]

    def bindings(self, node: Node) -> Bindings:
        """Map the names that `node` can see and that are given a value just once."""
        scope = node.within("func") or self.root
        if scope not in self._bindings:
            outer = {} if scope is self.root else self.bindings(scope)
            given: dict[str, list[Node]] = {}
            if scope.kind == "func":
                given = {name.name: [] for name in scope.kids[0].walk("name")}
            hidden = set(given)
            for assign in scope.walk("assign", into_functions=False):
                if assign.kids[0].kind == "name":
                    given.setdefault(assign.kids[0].name, []).append(assign.kids[1])
            once = {n: v[0] for n, v in given.items() if len(v) == 1 and n not in hidden}
            self._bindings[scope] = {n: v for n, v in outer.items() if n not in given} | once
        return self._bindings[scope]

    def fold(self, node: Node) -> Value | Unknown:
        return fold(node, self.bindings(node))

    @cached_property
    def _imports(self) -> dict[str, str]:
        return {node.name: str(node.value) for node in self.root.walk("import")}

    def loads(self, module: str) -> bool:
        """Tell whether the file imports the module, in any way."""
        named = [*self._imports.values()]
        named += (self.origin(node) for node in self.code if node.callee in _LOADERS)
        return any(name.removeprefix("node:").partition(".")[0] == module for name in named)

    @cached_property
    def _searched_rows(self) -> list[str]:
        has_own = self.traits.disarming or self.traits.runner_detection
        is_searched = self.language in _SEARCHED or has_own
        return from_text.code_lines(self.text) if is_searched else []

    def text_matches(self, pattern: str) -> list[Node]:
        """Find the new lines that match, if the language has no parser or has its own patterns."""
        return [
            Node("lit", at, at, value=row.strip())
            for at, row in enumerate(self._searched_rows, 1)
            if pattern and self.lines.meet(at, at) and re.search(pattern, row)
        ]

    def passages(self, pattern: str) -> list[Node]:
        """Find the first line of each match of a pattern that may span lines."""
        text, found = "\n".join(self._searched_rows), []
        for match in re.finditer(pattern, text):
            at = text.count("\n", 0, match.start()) + 1
            if self.lines.meet(at, at + match[0].count("\n")):
                found.append(Node("lit", at, at, value=" ".join(match[0].split())))
        return found

    def origin(self, node: Node, depth: int = 3) -> str:
        """Spell a chain of members from the module that it starts in."""
        if node.kind == "call" and node.callee in _LOADERS:
            return "".join(node.strings()[:1]).removeprefix("node:")
        if node.kind == "attr":
            return f"{self.origin(node.kids[0], depth)}.{node.name}"
        if node.kind in ("call", "index"):
            key = node.kids[1].value if node.kind == "index" else None
            return self.origin(node.kids[0], depth) + (f".{key}" if isinstance(key, str) else "")
        if node.kind != "name":
            return ""
        if node.name in self._imports:
            return self._imports[node.name].removeprefix("node:")
        bound = self.bindings(node).get(node.name)
        return (bound and depth and self.origin(bound, depth - 1)) or node.name


def mentions(text: str, word: str) -> bool:
    """Tell whether `word` stands in `text` on its own. Chinese needs no spaces round it."""
    pattern = rf"(?<![A-Za-z0-9_])(?<!\d\.){re.escape(word)}(?![A-Za-z0-9_]|\.\d)"
    return word in text and re.search(pattern, text) is not None
