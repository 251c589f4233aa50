"""Holds one set of settings to try, and what came of trying it."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from arena.checks.obstacles import Obstacle
from arena.core.evidence import CheckRun, Outcome
from arena.settings import Settings
from arena.settings.parsing import added
from arena.workspace.environment.built import SETUP_FAILED

LISTS = ("services", "carry", "allow_env", "allow_read", "allow_write")
_ASSERTION = re.compile(r"Assertion(Failed)?Error|(?m:^E +assert )|assertion .*failed|--- FAIL")


@dataclass(frozen=True)
class Plan:
    """Holds what would be added to the user's settings."""

    # One for each suite, to be run from its folder. Empty if the user has checks of their own.
    commands: tuple[str, ...] = ()
    # These tell the checks where the services listen.
    variables: tuple[tuple[str, str], ...] = ()
    setup: str | None = None
    services: tuple[str, ...] = ()
    carry: tuple[str, ...] = ()
    allow_env: tuple[str, ...] = ()
    allow_read: tuple[str, ...] = ()
    allow_write: tuple[str, ...] = ()
    allow_network: bool = False

    def adding(self, setting: str, *values: str) -> Self:
        if setting == "allow_network":
            return replace(self, allow_network=True)
        longer: dict[str, Any] = {setting: added(getattr(self, setting), values)}
        return replace(self, **longer)

    def has(self, setting: str, value: str) -> bool:
        return self.adding(setting, value) == self

    @property
    def additions(self) -> str:
        names = [name for name in ("setup", *LISTS, "allow_network") if getattr(self, name)]
        return f" (with {', '.join(names)})" if names else ""

    def with_variables(self, command: str) -> str:
        if not self.variables:
            return command
        words = " ".join(f"{name}={shlex.quote(value)}" for name, value in self.variables)
        return f"export {words} && {command}" if "&&" in command else f"{words} {command}"

    def over(self, settings: Settings) -> Settings:
        lists: dict[str, Any] = {n: added(getattr(settings, n), getattr(self, n)) for n in LISTS}
        network = settings.allow_network or self.allow_network
        return replace(settings, setup=settings.setup or self.setup, allow_network=network, **lists)


@dataclass(frozen=True)
class Attempt:
    plan: Plan
    runs: tuple[CheckRun, ...]
    diagnose: Callable[[CheckRun], Obstacle | None]
    # The checks that pass even when the project's source is ruined: they test some other copy.
    blind: tuple[str, ...] = ()

    @cached_property
    def obstacles(self) -> list[Obstacle]:
        """Find what keeps the checks from working, on demand since it may take further runs."""
        return list(filter(None, map(self.diagnose, self.runs)))

    @property
    def broken(self) -> list[CheckRun]:
        """List the checks that ran no test. One that is blind and names none judges nothing."""
        return [r for r in self.runs if not works(r) or (r.command in self.blind and not r.tests)]

    @property
    def failing(self) -> list[str]:
        return [test for run in self.runs for test in run.failing]

    @property
    def has_failed_setup(self) -> bool:
        return any(run.output.startswith(SETUP_FAILED) for run in self.runs)

    @property
    def is_perfect(self) -> bool:
        is_green = all(run.passed for run in self.runs) and not self.count("skipped")
        return is_green and not self.blind

    @property
    def score(self) -> tuple[int, int, int]:
        return -len(self.broken), -len(self.blind), self.count("passed")

    def count(self, outcome: Outcome) -> int:
        return sum(count(run, outcome) for run in self.runs)


def works(run: CheckRun) -> bool:
    """Tell whether the check ran its tests, though some may have failed."""
    # A file that does not load is reported as a failed test too, but asserts nothing.
    has_run = count(run, "passed") or _ASSERTION.search(run.output)
    return run.passed or bool(run.failing and has_run and not run.timed_out)


def count(run: CheckRun, outcome: Outcome) -> int:
    return list(run.tests.values()).count(outcome)
