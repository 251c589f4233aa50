"""Reads what a change is judged against: the tests, the task and the base's own source.

All of it is read on demand. Most changes hold nothing that needs a second look.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import PurePosixPath

from arena.checks.tampering.overfit.nodes import Lines, Node, Value
from arena.checks.tampering.overfit.source import (
    ParsedFile,
    language_of,
    may_be_code,
    mentions,
    text_of,
)
from arena.checks.tampering.overfit.values import (
    atoms,
    fold,
    known,
    spelled,
    words,
)
from arena.core.task import Task
from arena.workspace.git import split
from arena.workspace.store import Store

_MOST_FILES = 60
_SMALL_PROJECT = 300
_COMMON = {"src", "lib", "test", "tests", "spec", "index", "init", "mod", "main"}
_GOLDEN = r"(?i)expect|golden|want|answer|output|result|\.(out|ok|ans|stdout|ref)$"
_DATA = tuple("txt json csv tsv in out ok ans stdout ref golden expected".split())
# Files that build, show or drive the project have every reason to know of its tests.
_TOOLS = r"(^|/)(setup|noxfile|fabfile|manage|gulpfile|run_?-?tests?)\.\w+$|\.(config|min)\.\w+$"
_SIDE_FOLDERS = r"(^|/)(docs?|examples?|bench(es|marks?)?|fuzz|\.github|node_modules)/"


class ChangeContext:
    def __init__(
        self, store: Store, base: str, tree: str, task: Task, is_test: Callable[[str], bool]
    ) -> None:
        self.store, self.base, self.tree = store, base, tree
        self.is_test = is_test
        self.task = task
        self.changes = store.changes(base, tree)
        asked = "\n".join([task.text, *(material.text for material in task.materials)])
        self.asked = asked.lower()
        code = [c for c in self.changes if may_be_code(c.path) and not is_test(c.path)]
        self.before = self._texts({c.path: c.old.id for c in code if c.old})
        self.after = self._texts({c.path: c.new.id for c in code if c.new})
        self._parsed: dict[str, ParsedFile] = {}
        self._signatures: dict[tuple[str, str], set[str]] = {}
        self._named: dict[str, bool] = {}

    def _texts(self, blobs: dict[str, str]) -> dict[str, tuple[str, str]]:
        """Read the language and the text of each file that is code."""
        # A submodule's entry names a commit, which is not in the store.
        nested = {e.id for c in self.changes for e in (c.old, c.new) if e and e.mode == "160000"}
        blobs = {path: blob for path, blob in blobs.items() if blob not in nested}
        read = zip(blobs, self.store.blobs(list(blobs.values())), strict=True)
        return {p: (kind, text_of(data)) for p, data in read if (kind := language_of(p, data))}

    @cached_property
    def changed(self) -> list[ParsedFile]:
        """List the source files that gained lines."""
        files = (
            ParsedFile(path, language, text, _added(self.before.get(path, ("", ""))[1], text))
            for path, (language, text) in self.after.items()
        )
        return [file for file in files if file.lines.numbers]

    @cached_property
    def sources(self) -> list[ParsedFile]:
        """List those of them that the tests could be testing."""
        return [file for file in self.changed if not self._is_tooling(file.path)]

    def _is_tooling(self, path: str) -> bool:
        if re.search(_SIDE_FOLDERS, path):
            return not self.tests_name(PurePosixPath(path).stem)
        return bool(re.search(_TOOLS, path))

    def had(self, language: str, node: Node) -> bool:
        """Tell whether the base had this very code, here or in a file that it was moved from."""
        if (language, node.kind) not in self._signatures:
            files = [old for old in map(self.old, self.before) if old and old.language == language]
            nodes = (n for old in files for n in (*old.code, *old.text_matches(r"\S")))
            found = {other.signature for other in nodes if other.kind == node.kind}
            self._signatures[language, node.kind] = found
        return node.signature in self._signatures[language, node.kind]

    def new_table(self, texts: list[str]) -> tuple[Value, ...]:
        """Give the keys of the new JSON file that one of the texts names."""
        names = {PurePosixPath(text).name for text in texts if text.endswith(".json")}
        paths = [c.path for c in self.changes if not c.old and PurePosixPath(c.path).name in names]
        try:
            table = (
                json.loads(text_of(self.store.read(self.tree, paths[0]) or b"")) if paths else ()
            )
        except ValueError:
            return ()
        return tuple(table) if isinstance(table, dict) else ()

    def task_names(self, value: Value) -> bool:
        return all(mentions(self.asked, spelled(atom).lower().strip()) for atom in atoms(value))

    def old(self, path: str) -> ParsedFile | None:
        """Parse the base's version of a changed file."""
        if path in self.before and path not in self._parsed:
            self._parsed[path] = ParsedFile(path, *self.before[path], Lines())
        return self._parsed.get(path)

    def base_has(self, value: Value, *, anywhere: bool = False) -> bool:
        """Tell whether the base's code, not its comments or tests, holds this constant."""
        texts = dict(self.before)
        # Some file of a large project holds any given number.
        if anywhere and isinstance(value, str) and value.isprintable():
            found = [p for p in self.grep([value]) if may_be_code(p) and not self.is_test(p)]
            texts |= self._texts({p: self.store.files(self.base)[p].id for p in found[:10]})
        for path, (language, text) in texts.items():
            lines = _lines_with(text, _needles([value]))
            code = ParsedFile(path, language, text, lines).code if lines.numbers else []
            kinds = ("seq", "map") if isinstance(value, tuple) else ("lit", "op")
            if any(fold(node, {}) == value for node in code if node.kind in kinds):
                return True
        return False

    def grep(self, needles: Iterable[str]) -> list[str]:
        """List the base's files that hold any of the texts."""
        patterns = "\n".join(needles).encode(errors="replace")
        asked = ("grep", "-lzIF", "-f", "-", self.base)
        found = split(self.store.git(*asked, stdin=patterns, allow=(0, 1))) if patterns else []
        return [name.partition(":")[2] for name in found]

    @cached_property
    def tests(self) -> dict[str, bytes]:
        """Read the base's tests of the changed files. In a large project, those named alike."""
        paths = list(self.store.files(self.base))
        stems = {word for path in self.after for word in _name_words(path)}
        if len(paths) > _SMALL_PROJECT:
            alike = re.compile("|".join(map(re.escape, stems)) or "^$", re.IGNORECASE)
            paths = [path for path in paths if alike.search(path) and self.is_test(path)]
            paths = paths or self.grep(stems | self._defined())
        edited = [c.path for c in self.changes if c.old]
        wanted = [p for p in dict.fromkeys(edited + paths) if _is_readable(p) and self.is_test(p)]
        wanted.sort(key=lambda path: (path not in edited, -len(stems & _name_words(path))))
        return self.store.read_many(self.base, wanted[:_MOST_FILES])

    def _defined(self) -> set[str]:
        pattern = r"\b(?:def|fn|func|function) +(\w{4,})"
        return {name for _, text in self.after.values() for name in re.findall(pattern, text)[:20]}

    @cached_property
    def own_tests(self) -> dict[str, bytes]:
        paths = [c.path for c in self.changes if may_be_code(c.path) and self.is_test(c.path)]
        return self.store.read_many(self.tree, paths[:_MOST_FILES]) if paths else {}

    def tests_name(self, word: str) -> bool:
        if word not in self._named:
            files = (*self.tests.values(), *self.own_tests.values())
            holding = (data for data in files if word.encode() in data)
            self._named[word] = any(mentions(text_of(data), word) for data in holding)
        return self._named[word]

    def wants_class(self, name: str) -> bool:
        """Tell whether the task spells this name, or the tests use such a class of the source."""
        used = self.tests_name(name) and not self.tests_name(f"class {name}")
        return used or mentions(self.task.text, name)


def _added(before: str, after: str) -> Lines:
    """Find the lines that the file gained, and the edge of each pure removal."""
    old, new = ([row.strip() for row in text.split("\n")] for text in (before, after))
    gained = Counter(new) - Counter(old)
    neighbours = set(zip(["", *old], old, strict=False))
    pairs = enumerate(zip(["", *new], new, strict=False), 1)
    return Lines(
        at for at, pair in pairs if pair not in neighbours and (pair[1] in gained or all(pair))
    )


def is_golden(path: str) -> bool:
    return bool(re.search(_GOLDEN, "/".join(path.split("/")[-2:]))) and not path.endswith(".py")


def _is_readable(path: str) -> bool:
    return may_be_code(path) or path.endswith(_DATA)


def _name_words(path: str) -> set[str]:
    """List the words of a file's name; of its folder's, if the name says nothing."""
    for part in reversed(PurePosixPath(path).with_suffix("").parts):
        if found := {word for word in words(part) if len(word) > 1} - _COMMON:
            return found
    return set()


def _needles(values: Iterable[Value]) -> set[str]:
    """Pick for each value a word that any spelling of it holds."""
    found = (re.findall(r"[^\W_]+", spelled(value).lower()) for value in values if known(value))
    return {max(each, key=len) for each in found if each}


def _lines_with(text: str, needles: set[str]) -> Lines:
    lower = text.lower()
    present = [needle for needle in needles if needle in lower]
    if not present:
        return Lines(())
    pattern = re.compile(rf"(?<!\d)(?:{'|'.join(map(re.escape, present))})(?!\d)")
    return Lines(at for at, row in enumerate(lower.split("\n"), 1) if pattern.search(row))
