"""Gives steady names to tests whose ids differ from run to run, as when one holds a uuid."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from arena.checks import compare
from arena.checks.runners.report import ObservedRun
from arena.core.evidence import CheckRun


def _shape(test: str) -> str:
    home = compare.home(test)
    name = re.sub(r"\[.*\]$", "[*]", test[len(home) :])
    return home + re.sub(r"(?<![^\W_])[0-9a-fA-F.:-]*\d[0-9a-fA-F.:-]*(?![^\W_])", "*", name)


def may_vary(before: CheckRun, after: CheckRun) -> bool:
    """Tell whether a failing test is gone, and one with an id of the same shape has come."""
    gone = {_shape(test) for test in before.failing if test not in after.tests}
    return bool(gone) and any(_shape(t) in gone for t in after.tests if t not in before.tests)


@dataclass(frozen=True)
class VaryingIds:
    steady: frozenset[str] = frozenset()
    shapes: frozenset[str] = frozenset()

    @classmethod
    def learn(cls, first: CheckRun, second: CheckRun) -> "VaryingIds":
        """Compare two runs on one tree."""
        steady = frozenset(first.tests.keys() & second.tests.keys())
        one, other = ({_shape(t) for t in run.tests if t not in steady} for run in (first, second))
        return cls(steady, frozenset(one & other))

    def steadied(self, seen: ObservedRun) -> ObservedRun:
        if not self.shapes:
            return seen
        names = self._names(seen.run.tests)
        tests = {names.get(test, test): outcome for test, outcome in seen.run.tests.items()}
        failures = {names.get(test, test): why for test, why in seen.report.failures.items()}
        report = replace(seen.report, tests=tests, failures=failures)
        return replace(seen, run=replace(seen.run, tests=tests), report=report)

    def _names(self, tests: Iterable[str]) -> dict[str, str]:
        names, counts = {}, Counter[str]()
        for test in tests:
            if test not in self.steady and (shape := _shape(test)) in self.shapes:
                counts[shape] += 1
                names[test] = f"{shape} #{counts[shape]}"
        return names
