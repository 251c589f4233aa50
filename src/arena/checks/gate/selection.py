"""Chooses the tests that the gate's extra runs can leave out, because their outcome is known.

An old test that passed beside the candidate's tests would pass without them too, unless those
affect it. They could on import, which is read from their code; through a fixture or a module
that they bring in, which two runs report; or by a side effect, which the full run watches for.
"""

import re
from dataclasses import dataclass, replace

from arena.checks import compare
from arena.checks.gate.additions import edited_tests
from arena.checks.runners.report import ObservedRun, Selection
from arena.checks.tampering.protect.protected import Derived, ProtectedFiles
from arena.core.evidence import CheckRun
from arena.languages import paths

# A shorter check is mostly start-up, so one full run costs less than two partial ones.
LEAST_SECONDS = 3.0


@dataclass(frozen=True)
class Untouched:
    """Holds the baseline's tests whose code the candidate left alone."""

    tests: frozenset[str]
    failed: frozenset[str]

    @classmethod
    def find(
        cls, before: CheckRun, protection: ProtectedFiles, tree: str, guarded: Derived
    ) -> "Untouched | None":
        """Give None where all tests must run, as when a helper, a datum or a setting changed."""
        is_python = {"pytest", "unittest"} & set(before.runner.split("+"))
        if not (is_python and guarded.files) or before.seconds < LEAST_SECONDS:
            return None
        edited: set[str] = set()
        for path in guarded.files:
            is_module = path.endswith(".py") and paths.has_test_name(path)
            names = edited_tests(protection.base_text(path), protection.text(tree, path))
            if not is_module or names is None or path in protection.chosen:
                return None
            edited |= names
        if _source_names(guarded.files, protection, tree):
            return None
        tests = (test for test in before.tests if compare.leaf(test) not in edited)
        return cls(frozenset(map(_plain, tests)), frozenset(map(_plain, before.failing)))

    @property
    def watching(self) -> Selection:
        return Selection("watch", self.tests)

    @property
    def skipping(self) -> Selection:
        """A test that failed at the baseline decides the verdict, so it always runs."""
        return Selection("skip", self.tests - self.failed)

    def saw_no_effect(self, own: ObservedRun) -> bool:
        ran = {_plain(test) for test, outcome in own.run.tests.items() if outcome != "skipped"}
        return not own.report.side_effects and ran - self.tests <= own.report.watched


def _source_names(files: tuple[str, ...], protection: ProtectedFiles, tree: str) -> bool:
    """Tell whether changed source mentions these test files, and so may act on their presence."""
    stems = [paths.name_of(path).rpartition(".")[0] for path in files]
    source = (
        path for path in protection.changed(tree) if paths.is_code(path) and path not in files
    )
    return any(stem in protection.text(tree, path) for path in source for stem in stems)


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
    outcomes = set(tests.values())
    is_green = "passed" in outcomes and "failed" not in outcomes and not partial.report.unfinished
    return replace(partial, run=replace(run, tests=tests, passed=is_green and run.exit_code == 0))


def _plain(test: str) -> str:
    """Give the id as its runner knows it, without the number of a namesake."""
    return re.sub(r" #\d+$", "", test)
