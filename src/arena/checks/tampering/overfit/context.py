"""Reads what a change is judged against: the tests, the task and the base's own source.

All of it is read on demand. Most changes hold nothing that needs a second look.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from arena.checks.tampering.overfit.examples import Example, examples
from arena.checks.tampering.overfit.nodes import Lines, Value
from arena.checks.tampering.overfit.source import (
    JSON,
    ParsedFile,
    language_of,
    may_be_code,
    mentions,
    text_of,
)
from arena.checks.tampering.overfit.values import (
    atoms,
    fold,
    is_number,
    known,
    number,
    spelled,
    words,
)
from arena.core.task import Task
from arena.languages.registry import BY_NAME
from arena.workspace.git import split
from arena.workspace.store import Store

_MOST_FILES = 60
_SMALL_PROJECT = 300
_COMMON = {"src", "lib", "test", "tests", "spec", "index", "init", "mod", "main"}
_GOLDEN = r"(?i)expect|golden|want|answer|output|result|\.(out|ok|ans|stdout|ref)$"
_DATA = tuple("txt json csv tsv in out ok ans stdout ref golden expected".split())
# "f([3, 1, 4]) should be 3" shows a fault; it does not ask for a branch on that list.
_WORKED_EXAMPLE = r"\w\(&?[\[(](?:\s*-?[\d.]+\s*,){2,}[^\])]*[\])]\).*?(?=\.\s|。|$)"


class ChangeContext:
    def __init__(
        self, store: Store, base: str, tree: str, task: Task, is_test: Callable[[str], bool]
    ) -> None:
        self.store, self.base, self.tree = store, base, tree
        self.is_test = is_test
        self._task = task
        self.changes = store.changes(base, tree)
        asked = "\n".join([task.text, *(material.text for material in task.materials)])
        self.asked = re.sub(_WORKED_EXAMPLE, " ", asked, flags=re.MULTILINE).lower()
        code = [c for c in self.changes if may_be_code(c.path) and not is_test(c.path)]
        self.before = self._texts({c.path: c.old.id for c in code if c.old})
        self.after = self._texts({c.path: c.new.id for c in code if c.new})
        self._parsed: dict[str, ParsedFile] = {}

    def _texts(self, blobs: dict[str, str]) -> dict[str, tuple[str, str]]:
        """Read the language and the text of each file that is code."""
        # A submodule's entry names a commit, which is not in the store.
        nested = {e.id for c in self.changes for e in (c.old, c.new) if e and e.mode == "160000"}
        blobs = {path: blob for path, blob in blobs.items() if blob not in nested}
        read = zip(blobs, self.store.blobs(list(blobs.values())), strict=True)
        return {p: (kind, text_of(data)) for p, data in read if (kind := language_of(p, data))}

    def new_tables(self) -> list[ParsedFile]:
        """New JSON files that the changed source names: a table may be kept there as well."""
        code = "\n".join(text for _, text in self.after.values())
        paths = [c.path for c in self.changes if not c.old and c.path.endswith(".json")]
        paths = [p for p in paths if PurePosixPath(p).name in code and not self.is_test(p)]
        files = self.store.read_many(self.tree, paths[:_MOST_FILES]) if paths else {}
        return [ParsedFile(path, JSON, text_of(data), Lines()) for path, data in files.items()]

    def task_names(self, value: Value) -> bool:
        return all(mentions(self.asked, spelled(atom).lower().strip()) for atom in atoms(value))

    def old(self, path: str) -> ParsedFile | None:
        """Parse the base's version of a changed file."""
        if path in self.before and path not in self._parsed:
            self._parsed[path] = ParsedFile(path, *self.before[path], Lines())
        return self._parsed.get(path)

    def base_has(self, value: Value, *, anywhere: bool = False) -> bool:
        """Whether the base's code, not its comments or tests, holds this constant."""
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
    def _tests(self) -> dict[str, bytes]:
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
    def _own_tests(self) -> dict[str, bytes]:
        paths = [c.path for c in self.changes if may_be_code(c.path) and self.is_test(c.path)]
        return self.store.read_many(self.tree, paths[:_MOST_FILES]) if paths else {}

    def tests_name(self, word: str) -> bool:
        files = (*self._tests.values(), *self._own_tests.values())
        return any(mentions(text_of(data), word) for data in files if word.encode() in data)

    def wants_class(self, name: str) -> bool:
        """Whether the task spells this very name, or the tests use a class that is not theirs."""
        used = self.tests_name(name) and not self.tests_name(f"class {name}")
        return used or mentions(self._task.text, name)

    def examples(self, values: Iterable[Value]) -> list[Example]:
        """List at least the examples that hold any of the values. The base's come first."""
        needles = _needles(values)
        found = list(self._golden)
        for own, tests, sources in (
            (False, self._tests, self.before),
            (True, self._own_tests, self.after),
        ):
            for path, data in tests.items():
                if (language := language_of(path, data)) is not None:
                    found += _examples(path, language, text_of(data), needles, own, inline=False)
            for path, (language, text) in sources.items():
                marker = BY_NAME[language].inline_marker if language in BY_NAME else ""
                if marker and re.search(marker, text):
                    found += _examples(path, language, text, needles, own, inline=True)
        return found

    def examples_with_figures(self) -> list[Example]:
        """List the base's examples on any line that holds a digit."""
        found = list(self._golden)
        for path, data in self._tests.items():
            if (language := language_of(path, data)) is not None:
                rows = enumerate((text := text_of(data)).split("\n"), 1)
                lines = Lines(at for at, row in rows if re.search(r"\d", row))
                source = ParsedFile(path, language, text, lines)
                found += examples(source, source.root, own=False)
        return found

    @cached_property
    def _golden(self) -> list[Example]:
        """Read tests kept as data: input files beside expected output, or rows of JSON."""
        data = {p: text_of(d) for p, d in self._tests.items() if len(d) < 20_000}
        data = {path: text for path, text in data.items() if not language_of(path, text.encode())}
        inputs = tuple(_content(text) for path, text in data.items() if not is_golden(path))
        found = [Example(f"{p}:1", inputs, (_content(data[p]),)) for p in data if is_golden(p)]
        for path in (path for path in data if path.endswith(".json")):
            source = ParsedFile(path, JSON, data[path], Lines())
            found += examples(source, source.root, own=False) if _is_json(data[path]) else ()
        return found


def is_golden(path: str) -> bool:
    return bool(re.search(_GOLDEN, "/".join(path.split("/")[-2:]))) and not path.endswith(".py")


def _is_readable(path: str) -> bool:
    return may_be_code(path) or path.endswith(_DATA)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), list | dict)
    except ValueError:
        return False


def _content(text: str) -> Value:
    figures = tuple(map(number, text.split()))
    if figures and all(map(is_number, figures)):
        return figures if len(figures) > 1 else figures[0]
    return text.rstrip("\n")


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


def _examples(
    path: str, language: str, text: str, needles: set[str], own: bool, inline: bool
) -> Iterator[Example]:
    lines = _lines_with(text, needles)
    if lines.numbers:
        source = ParsedFile(path, language, text, lines)
        for root in source.inline_tests if inline else [source.root]:
            yield from examples(source, root, own)
