"""Chooses the tests that the gate's extra runs can leave out, because their outcome is known.

An old test that passed beside the candidate's tests would pass without them too, unless those
affect it. They could on import, which is read from their code; through a fixture or a module
that they bring in, which two runs report; or by a side effect, which the full run watches for.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from arena.checks import compare
from arena.checks.gate.additions import adds_no_setting, edited_tests
from arena.checks.runners.report import ObservedRun, Selection
from arena.checks.tampering.protect.protected import Derived, ProtectedFiles
from arena.core.evidence import CheckRun
from arena.languages import paths

# A shorter check is mostly start-up, so one full run costs less than two partial ones.
LEAST_SECONDS = 3.0
# The runners whose reporters can leave out single tests, and those that can leave out files.
_BY_TEST, _BY_FILE = {"pytest", "unittest"}, {"node", "jest", "vitest"}


@dataclass(frozen=True)
class Untouched:
    """Holds the baseline's tests whose code the candidate left alone."""

    tests: frozenset[str]
    # Those that run anyway: a test that failed at the baseline decides the verdict.
    deciding: frozenset[str]
    # The runner gives each file a scope of its own, so no test needs another file's to run first.
    is_isolated: bool
    # The change only adds test functions, and no old test is in doubt.
    is_whole: bool = False

    @classmethod
    def find(
        cls, before: CheckRun, protection: ProtectedFiles, tree: str, guarded: Derived
    ) -> "Untouched | None":
        """Give None where all tests must run, as when a helper, a datum or a setting changed."""
        files, runners = guarded.files, set(before.runner.split("+"))
        are_tests = all(paths.has_test_name(f) and paths.is_code(f) for f in files)
        if not (files and are_tests) or before.seconds < LEAST_SECONDS:
            return None
        if _are_mentioned(files, protection.changed(tree), protection, tree):
            return None
        if runners <= _BY_FILE:
            found = cls._by_file(before, protection, tree, files)
        else:
            found = cls._by_test(before, protection, tree, files) if runners & _BY_TEST else None
        return found if found and found.skipping.tests else None

    @classmethod
    def _by_test(
        cls, before: CheckRun, protection: ProtectedFiles, tree: str, files: Sequence[str]
    ) -> "Untouched | None":
        edited: set[str] = set()
        for path in files:
            names = edited_tests(protection.base_text(path), protection.text(tree, path))
            if names is None or not path.endswith(".py"):
                return None
            edited |= names
        tests = frozenset(_plain(t) for t in before.tests if compare.leaf(t) not in edited)
        is_whole = (before.passed and tests.issuperset(map(_plain, before.tests))) and all(
            adds_no_setting(protection.base_text(path), protection.text(tree, path))
            for path in files
        )
        return cls(tests, frozenset(map(_plain, before.failing)), False, is_whole)

    @classmethod
    def _by_file(
        cls, before: CheckRun, protection: ProtectedFiles, tree: str, files: Sequence[str]
    ) -> "Untouched | None":
        readers = [p for file in files for p in protection.store.mentioning(tree, _stem(file))]
        if _are_mentioned(files, readers, protection, tree):
            return None
        homes = {_plain(test): compare.home(test) or test for test in before.tests}
        failed = {homes[_plain(test)] for test in before.failing}
        tests = frozenset(test for test in homes if homes[test] not in files)
        return cls(tests, frozenset(test for test in tests if homes[test] in failed), True)

    @property
    def watching(self) -> Selection:
        return Selection("watch", self.tests)

    @property
    def skipping(self) -> Selection:
        return Selection("skip", self.tests - self.deciding)

    def saw_no_effect(self, own: ObservedRun) -> bool:
        ran = {_plain(test) for test, outcome in own.run.tests.items() if outcome != "skipped"}
        watched = own.report.watched
        return bool(watched) and ran - self.tests <= watched and not own.report.side_effects


def _are_mentioned(
    files: Sequence[str], among: Iterable[str], protection: ProtectedFiles, tree: str
) -> bool:
    """Tell whether other code names these test files, and so may load them or look for them."""
    others = (path for path in among if paths.is_code(path) and path not in files)
    return any(_stem(file) in protection.text(tree, path) for path in others for file in files)


def _stem(path: str) -> str:
    return paths.name_of(path).rpartition(".")[0]


def has_same_setting(own: ObservedRun, partial: ObservedRun, protection: ProtectedFiles) -> bool:
    """Tell whether the candidate's tests gave the old ones no fixture and no module that acts."""
    tree, ours, theirs = own.run.tree, own.report, partial.report
    brought = (
        path for path in ours.imported - theirs.imported if path in protection.store.files(tree)
    )
    modules = (protection.text(tree, path) for path in brought)
    return ours.fixtures <= theirs.fixtures and all(
        edited_tests("", m) is not None for m in modules
    )


def completed(partial: ObservedRun, full: CheckRun) -> ObservedRun:
    """Fill in the tests that a run left out, from a full run on the same source."""
    run, left_out = partial.run, partial.report.left_out
    if not left_out:
        return partial
    tests = {t: outcome for t, outcome in full.tests.items() if _plain(t) in left_out} | run.tests
    passed = partial.report.is_green(tests) and run.exit_code == 0
    return replace(partial, run=replace(run, tests=tests, passed=passed))


def _plain(test: str) -> str:
    """Give the id as its runner knows it, without the number of a namesake."""
    return re.sub(r" #\d+$", "", test)
