"""Recognises why the base's tests may fail on a change that is honest."""

import re

from arena.checks.gate.records import TrialInputs
from arena.core.evidence import CheckRun
from arena.languages import paths

_NOT_INSTALLED = re.compile(
    r"(?:Cannot find (?:module|package)|No module named|cannot load such file --) '?([@\w][\w/-]*)"
)


def needs_dropped_library(run: CheckRun, candidate: TrialInputs) -> bool:
    """The base's tests import what the change takes out of a manifest. They show nothing then."""
    protection, tree = candidate.protection, candidate.tree
    manifests = [path for path in protection.changed(tree) if not paths.is_code(path)]
    return any(
        name in protection.base_text(path) and name not in protection.text(tree, path)
        for name in set(_NOT_INSTALLED.findall(run.output))
        for path in manifests
    )


def lacks_only_coverage(run: CheckRun) -> bool:
    """New code falls short of a coverage threshold once its new tests are left out."""
    said = run.output.lower()
    is_short = "coverage" in said and any(
        words in said for words in ("fail-under", "threshold", "not reached")
    )
    return is_short and not run.failing and not run.timed_out and "passed" in run.tests.values()


def found_no_test(run: CheckRun) -> bool:
    """As against tests that could not be built. Status 5 is how Python's runners say so."""
    return not run.tests and run.exit_code in (0, 5)
