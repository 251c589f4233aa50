"""Holds every runner's results in one shape."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from arena.core.evidence import CheckRun, Outcome

# Keys of `CheckRun.measurements`: what a baseline did that is no fault of a later candidate.
DISARMED, WRITTEN, CUT_SHORT = "canaries that stayed green", "test files written", "ended early"
RAISED = "errors that nothing caught"
# Each line holds a skipped test, a tab, and the reason that it gave.
WHY_SKIPPED = "why tests were skipped"
_SEVERITY = {"skipped": 0, "passed": 1, "failed": 2}
_MAX_FAILURES = 50


@dataclass(frozen=True)
class Failure:
    message: str = ""
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Selection:
    """Asks the runners to skip these tests, or to watch all others for side effects."""

    mode: Literal["skip", "watch"]
    tests: frozenset[str]


@dataclass
class Report:
    runners: set[str] = field(default_factory=set)
    tests: dict[str, Outcome] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    # A runner began and never said that it had been through all its tests.
    unfinished: bool = False
    # Canaries that had to come out red and did not.
    disarmed: set[str] = field(default_factory=set)
    # Test id to the project file that skipped it at run time.
    skipped_by: dict[str, str] = field(default_factory=dict)
    # Test id to the reason that it gave for being skipped.
    skip_reasons: dict[str, str] = field(default_factory=dict)
    # Script to the project file that ended its process early, or "" if that is unknown.
    cut_short: dict[str, str] = field(default_factory=dict)
    # Scripts that threw an error which nothing of theirs caught.
    raised: set[str] = field(default_factory=set)
    # Project files that Python loaded, and those it took from the user's own tree instead.
    loaded: set[str] = field(default_factory=set)
    strayed: set[str] = field(default_factory=set)
    # Tests that drew unseeded random numbers.
    chancy: set[str] = field(default_factory=set)
    # Under a `Selection`: the tests that it left out or watched, and what the watched ones changed.
    left_out: set[str] = field(default_factory=set)
    watched: set[str] = field(default_factory=set)
    side_effects: set[str] = field(default_factory=set)
    # Also under one: the project's modules that were loaded before the first test, and the
    # fixtures of the listed tests.
    imported: set[str] = field(default_factory=set)
    fixtures: set[str] = field(default_factory=set)

    @property
    def runner(self) -> str:
        return "+".join(sorted(self.runners))

    def is_green(self, tests: Mapping[str, Outcome]) -> bool:
        """Tell whether the runners finished, some of these tests passed, and none failed."""
        outcomes = set(tests.values())
        return "passed" in outcomes and "failed" not in outcomes and not self.unfinished

    def has_loaded(self, path: str) -> bool:
        # A copy that tox or nox installed is named from `/`, by its path among the packages.
        copies = (name for name in self.loaded if name.startswith("/"))
        return path in self.loaded or f"/{path}".endswith(tuple(copies))

    def add(self, test: str, outcome: Outcome, failure: Failure | None = None) -> None:
        """Record an outcome. A test that is reported twice keeps the worse one."""
        if _SEVERITY[outcome] >= _SEVERITY[self.tests.get(test, "skipped")]:
            self.tests[test] = outcome
        if failure and outcome == "failed" and len(self.failures) < _MAX_FAILURES:
            self.failures.setdefault(test, failure)


@dataclass(frozen=True)
class ObservedRun:
    run: CheckRun
    report: Report = field(default_factory=Report)
    # Protected files whose content the check itself changed.
    rewritten: tuple[str, ...] = ()


class Names:
    """Numbers the namesakes within one run, so that removing one of them shows."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def distinct(self, name: str) -> str:
        self._seen[name] += 1
        return name if self._seen[name] == 1 else f"{name} #{self._seen[name]}"
