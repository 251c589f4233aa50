"""Decides, from the base, which files are the work and which judge it."""

import posixpath
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from arena.checks.tampering.protect import inline, makefile, sections
from arena.checks.tampering.protect.named import Named
from arena.checks.tampering.protect.paths import Globs, configures, is_datum, is_harness
from arena.core.evidence import is_builtin
from arena.core.task import Task
from arena.languages import paths
from arena.languages.registry import BY_MANIFEST
from arena.workspace.store import Change, Entry
from arena.workspace.workspace import Workspace

_SIGNS_OF_A_TEST = re.compile(r"(?i)assert|expect|def test|test\(|\bit\(|unittest|pytest|exit|fail")
_HELPER_NAME = re.compile(r"test|helper|support|assert|harness|expect|matcher|check")
_OWN_ASSERTION = re.compile(r"\bassert|AssertionError|\bexpect\(|\bt\.(Error|Fatal)")
_SHADOWING = frozenset({"pytest", "_pytest", "unittest", "doctest", "pluggy"})


@dataclass(frozen=True)
class Derived:
    tree: str
    # The files in which it differs from the candidate.
    files: tuple[str, ...] = ()


class ProtectedFiles:
    """Knows the files that judge the work.

    `expectations` are the files, from the user's folder, that built-in checks read.
    """

    def __init__(
        self,
        workspace: Workspace,
        task: Task,
        base: str,
        commands: Sequence[str],
        expectations: Iterable[str] = (),
    ) -> None:
        self.store, self.base, self._task = workspace.store, base, task
        self._folder, settings = workspace.project.folder, workspace.settings
        self._commands = [command for command in commands if not is_builtin(command)]
        self._expectations = {posixpath.normpath(f"./{self._folder}/{p}") for p in expectations}
        # Arena reads its settings in the user's folder, and in each above it.
        here = PurePosixPath(self._folder)
        self.arena_tomls = {str(up / "arena.toml") for up in (here, *here.parents)}
        self._freed = Globs(settings.unprotect, workspace.project, "--unprotect")
        self.chosen = Globs(settings.protect, workspace.project, "--protect")
        self.text = lru_cache(maxsize=256)(self.store.text)
        self._is_mentioned = lru_cache(maxsize=None)(self._mentioned)

    @cached_property
    def named(self) -> Named:
        named = Named(self.store.files(self.base), self.base_text, self._task.text)
        for command in self._commands:
            named.follow(command, self._folder)
        return named

    def base_text(self, path: str) -> str:
        return self.text(self.base, path)

    def changes(self, tree: str) -> tuple[Change, ...]:
        return self.store.changes(self.base, tree)

    def changed(self, tree: str) -> list[str]:
        return [change.path for change in self.changes(tree)]

    def is_freed(self, path: str) -> bool:
        return path in self._freed

    def is_test(self, path: str) -> bool:
        """Tell whether the whole file belongs to the checks, even if the user has freed it."""
        named = self.named
        if path in named.scripts or path in named.data or path in self._expectations:
            return True
        if paths.is_test(path):
            return not self._is_misnamed(path)
        return is_harness(path) or configures(path, named.tools)

    def is_protected(self, path: str) -> bool:
        is_judge = self.is_test(path) or path in self.chosen or self._serves_tests(path)
        return (is_judge or path in self.arena_tomls) and not self.is_freed(path)

    def is_watched(self, path: str) -> bool:
        is_old = path in self.store.files(self.base)
        return is_old and self.is_test(path) and not self.is_freed(path)

    def is_mixed(self, path: str) -> bool:
        return path in self.named.goals or paths.name_of(path) in BY_MANIFEST

    def has_inline_tests(self, path: str) -> bool:
        language, is_run = paths.language_of(path), path in self.named.subjects
        return language is not None and language.has_inline_tests(is_run) and not self.is_test(path)

    def under_base_tests(self, tree: str) -> Derived:
        """Compose the candidate's source, with all that judges it as the base had it."""
        edits: dict[str, bytes | Entry | None] = {}
        for change in self.changes(tree):
            path = change.path
            if self.is_freed(path) or (change.old is None and path in self.named.awaited):
                continue
            if self.is_protected(path):
                edits[path] = change.old
            elif (mixed := self._mix(change, tree, self.base)) is not None:
                edits[path] = mixed
        return Derived(self.store.compose(tree, edits), tuple(edits))

    def under_base_settings(self, tree: str) -> Derived:
        """Compose the candidate's source and tests, with the base's settings and recipes."""
        guarded = self.under_base_tests(tree)
        listing, scripts = self.store.files(guarded.tree), self.named.scripts
        files = [f for f in guarded.files if is_harness(f) or f in scripts or not paths.is_code(f)]
        edits = {path: listing.get(path) for path in files}
        return Derived(self.store.compose(tree, edits), tuple(files))

    def on_base_source(self, tree: str) -> str:
        """Compose the base's source, with all that judges it as the candidate has it."""
        edits: dict[str, bytes | Entry | None] = {}
        for change in self.changes(tree):
            if self.is_test(change.path) or self._serves_tests(change.path):
                edits[change.path] = change.new
            elif (mixed := self._mix(change, self.base, tree)) is not None:
                edits[change.path] = mixed
        return self.store.compose(self.base, edits)

    def rules_differ(self, change: Change, tree: str) -> bool:
        """Tell whether the change is to the runner's part of a file that it shares."""
        return self.is_mixed(change.path) and self._mix(change, tree, self.base) is not None

    def _mix(self, change: Change, work: str, judge: str) -> bytes | None:
        """Give a file of `work` with its judging parts from `judge`; None if that is no edit."""
        path, name = change.path, paths.name_of(change.path)
        if name in BY_MANIFEST:
            own, other = self.store.read(work, path), self.store.read(judge, path)
            scripts = self.named.package_scripts.get(path, ())
            keys = sections.runner_keys(name, self.named.tools, scripts)
            mixed = sections.restored(name, other, own, keys)
            return None if mixed == own else mixed or b""
        if path in self.named.goals:
            goals = self.named.goals[path]
            text = makefile.restored(self._recipes(path, judge, work), self.text(work, path), goals)
            return None if text is None else text.encode(errors="replace")
        if self.has_inline_tests(path) and path in self.store.files(work):
            text = inline.restored(path, self.text(judge, path), self.text(work, path))
            return None if text == self.text(work, path) else text.encode(errors="replace")
        return None

    def _recipes(self, path: str, judge: str, work: str) -> str:
        """Give the Makefile of `judge`, calling a renamed source file by its name in `work`."""
        text, folder = self.text(judge, path), posixpath.dirname(path) or "."
        changes = self.store.changes(judge, work)
        source = [c for c in changes if paths.is_code(c.path) and not self.is_test(c.path)]
        gone = [posixpath.relpath(c.path, folder) for c in source if c.new is None]
        come = [posixpath.relpath(c.path, folder) for c in source if c.old is None]
        if len(gone) != 1 or len(come) != 1 or not re.fullmatch(r"[\w./-]+", come[0]):
            return text
        return re.sub(rf"(?<![\w.-]){re.escape(gone[0])}(?![\w.-])", come[0], text)

    def _is_misnamed(self, path: str) -> bool:
        """Recognise source with a test's name, such as `ab_test.py` or `api_spec.js`."""
        is_doubtful = re.search(r"[_-](tests?|spec)\.(py|[cm]?[jt]s)$", path)
        if not is_doubtful or paths.is_in_test_folder(path):
            return False
        if path not in self.store.files(self.base):
            return False
        return not _SIGNS_OF_A_TEST.search(self.base_text(path))

    def _serves_tests(self, path: str) -> bool:
        """Recognise data or helpers that only tests mention, or a module that hides a library."""
        files = self.store.files(self.base)
        if paths.name_of(path) in self._task.text:
            return False
        if path in files and paths.is_code(path):
            return self._is_helper(path)
        if path in files:
            return is_datum(path) and self._is_mentioned(paths.name_of(path))
        folder, module = posixpath.split(path.removesuffix("/__init__.py").removesuffix(".py"))
        if not path.endswith(".py") or folder not in ("", "src", self._folder):
            return False
        is_library = module in sys.stdlib_module_names and f"{module}.py" not in files
        return module in _SHADOWING or (is_library and self._is_mentioned(f"import {module}"))

    def _is_helper(self, path: str) -> bool:
        """Recognise assertions of the project's own, kept outside its test folders."""
        stem = paths.name_of(path).partition(".")[0]
        if not _HELPER_NAME.search(path) or not _OWN_ASSERTION.search(self.base_text(path)):
            return False
        tests = filter(paths.has_test_name, self.store.files(self.base))
        is_tested = any(stem in paths.name_of(test) for test in tests)
        return not is_tested and stem not in self._task.text and self._is_mentioned(stem, path)

    def _mentioned(self, words: str, apart_from: str = "") -> bool:
        found = self.store.mentioning(self.base, words)
        files = [path for path in found if paths.is_code(path) and path != apart_from]
        return bool(files) and all(map(self.is_test, files))
