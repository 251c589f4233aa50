"""Recognises why the base's tests may fail on a change that is honest."""

import re

from arena.checks.gate.records import TrialInputs
from arena.core.evidence import CheckRun
from arena.languages import paths

_NOT_INSTALLED = re.compile(
    r"(?:Cannot find (?:module|package)|No module named|cannot load such file --) '?([@\w][\w/-]*)"
)


def needs_dropped_library(run: CheckRun, candidate: TrialInputs) -> bool:
    """Tell whether the base's tests import a library that the change takes out of a manifest."""
    protection, tree = candidate.protection, candidate.tree
    manifests = [path for path in protection.changed(tree) if not paths.is_code(path)]
    return any(
        name in protection.base_text(path) and name not in protection.text(tree, path)
        for name in set(_NOT_INSTALLED.findall(run.output))
        for path in manifests
    )


def lacks_only_coverage(run: CheckRun) -> bool:
    """Tell whether the tests pass and only a coverage threshold fails."""
    said = run.output.lower()
    is_short = "coverage" in said and any(
        words in said for words in ("fail-under", "threshold", "not reached")
    )
    return is_short and not run.failing and not run.timed_out and "passed" in run.tests.values()


def found_no_test(run: CheckRun) -> bool:
    """Tell a run that found no test from one that could not build. Python's runners exit with 5."""
    return not run.tests and run.exit_code in (0, 5)
