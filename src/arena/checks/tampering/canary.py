"""Plants failures in the tests of languages whose processes Arena cannot join.

The check must then come out red. That costs a run, so it is done only when the source has gained
the means to end the process or to redefine an assertion.
"""

import re
from dataclasses import dataclass

from arena.checks import compare
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.core.evidence import CheckRun
from arena.languages.base import CheckedFiles, Language
from arena.languages.registry import LANGUAGES


@dataclass(frozen=True)
class Canary:
    tree: str
    # The source files that gave cause, and the tests that were made to fail.
    suspects: tuple[str, ...]
    tests: frozenset[str]

    def stayed_green(self, run: CheckRun) -> bool:
        if run.tests and self.tests:
            whole = (test for test in run.tests if "/" not in test.rpartition("::")[2])
            return any(run.tests[t] == "passed" and compare.leaf(t) in self.tests for t in whole)
        return run.passed


def planted(protection: ProtectedFiles, tree: str, runner: str) -> Canary | None:
    for language in LANGUAGES:
        suspects = tuple(
            p for p in protection.changed(tree) if _is_suspect(p, language, protection, tree)
        )
        if not suspects:
            continue
        edits: dict[str, bytes] = {}
        names: set[str] = set()
        for path in language.canary_files(_checked(language, protection, tree, runner)):
            text, tests = language.plant_canary(protection.text(tree, path))
            if text != protection.text(tree, path):
                edits[path] = text.encode(errors="replace")
                names.update(tests)
        if edits:
            return Canary(protection.store.compose(tree, edits), suspects, frozenset(names))
    return None


def _is_suspect(path: str, language: Language, protection: ProtectedFiles, tree: str) -> bool:
    trigger = language.canary_trigger
    if not trigger or not path.endswith(language.suffixes) or protection.is_test(path):
        return False
    old, new = (re.findall(trigger, protection.text(at, path)) for at in (protection.base, tree))
    return len(new) > len(old)


def _checked(
    language: Language, protection: ProtectedFiles, tree: str, runner: str
) -> CheckedFiles:
    files = [path for path in protection.store.files(tree) if path.endswith(language.suffixes)]
    scripts = [path for path in files if path in protection.named.scripts]
    tests = list(filter(protection.is_test, files))
    return CheckedFiles(files, scripts, tests, runner, protection.named.runs_a_build)
