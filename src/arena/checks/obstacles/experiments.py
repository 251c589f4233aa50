"""Shows that a check fails or skips for want of something, by running it again with that thing.

No secret leaves the machine for it: a variable gets a made-up value, and the user's ignored files
are lent only to a check with no network. What such a run prints is thrown away.
"""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from arena.checks.obstacles.obstacle import Obstacle
from arena.checks.obstacles.symptoms import for_file, for_variable
from arena.checks.obstacles.withheld import Withheld
from arena.checks.running import run_unlogged
from arena.core.evidence import CheckRun
from arena.core.text import one_line
from arena.languages.paths import name_of
from arena.system.files import write_whole
from arena.workspace.workspace import Workspace

# No language reads this, and it ends a shell script too.
BROKEN = b"\n#error not source\n)]} not source {[(\n"
_SPARE_SECONDS, _TIMES_AS_LONG = 20, 3
_SWITCH = re.compile(r"(?i)\d{1,3}|true|false|yes|no|on|off|")


def time_for(run: CheckRun) -> float:
    return _SPARE_SECONDS + _TIMES_AS_LONG * run.seconds


def rerun(run: CheckRun, workspace: Workspace, tree: str | None = None) -> CheckRun:
    """Run the check again, for a time in proportion to its own, and keep no log."""
    return run_unlogged(workspace, run.command, tree or run.tree, time_for(run))


def rerun_broken(run: CheckRun, workspace: Workspace, sources: Iterable[str]) -> CheckRun:
    """Run the check again with these files made unreadable, to see whether it uses them."""
    return rerun(run, workspace, workspace.store.compose(run.tree, dict.fromkeys(sources, BROKEN)))


class Experiments:
    """Finds the variable or ignored file for want of which these tests fail or are skipped."""

    def __init__(
        self,
        run: CheckRun,
        workspace: Workspace,
        withheld: Withheld,
        failing: Collection[str],
        skipped: Collection[str],
    ) -> None:
        self._run, self._workspace, self._withheld = run, workspace, withheld
        self._failing, self._skipped = failing, skipped
        verb = "skips tests for want of" if skipped else "needs"
        self._lead = f"The check `{one_line(run.command)}` {verb}"

    def find(self) -> Obstacle | None:
        withheld = self._withheld
        names = withheld.likely_read()
        names += [
            n for n in re.findall(r"\$\{?(\w+)", self._run.command) if n in withheld.variables
        ]
        paths = self._paths() if withheld.is_network_closed else []
        # Most projects skip some test, so the answer "neither" is kept.
        asked = (self._run.tree, self._run.command, self._failing, self._skipped, names, paths)
        mark = self._workspace.project.state / "cache/baselines" / f"{_digest(asked)}.tried"
        if not (names or paths) or mark.exists():
            return None
        if name := _needed(names, self._helps_to_set):
            return for_variable(self._lead, name, withheld)
        if path := _needed(paths, self._helps_to_carry):
            return for_file(self._lead, path)
        write_whole(mark, b"")
        return None

    def _paths(self) -> list[str]:
        ignored = self._withheld.ignored[:2000]
        names = set(self._withheld.named_in_code(sorted({name_of(path) for path in ignored})))
        names.update(re.findall(r"[\w.-]+", self._run.command))
        return [
            path for path in ignored if name_of(path) in names or path in self._withheld.dotenvs
        ]

    def _helps_to_set(self, names: Sequence[str]) -> bool:
        values = {name: _stand_in(self._withheld.variables[name][0]) for name in names}
        return self._is_better(rerun(self._run, self._workspace.granting(variables=values)))

    def _helps_to_carry(self, paths: Sequence[str]) -> bool:
        return self._is_better(rerun(self._run, self._workspace.granting(paths=paths)))

    def _is_better(self, other: CheckRun) -> bool:
        if self._skipped:
            return any(_has_run(test, other) for test in self._skipped)
        # A check also passes if its failing tests are now skipped.
        mended = [
            other.tests.get(test) == "passed" or _has_loaded(test, other) for test in self._failing
        ]
        is_better = any(mended) if mended else other.passed
        # A test that fails by chance passes now and then with nothing added.
        return is_better and rerun(self._run, self._workspace).tests == self._run.tests


def _has_loaded(module: str, run: CheckRun) -> bool:
    """Tell whether a module that was reported as one failure now has a passing test."""
    is_gone = module not in run.tests
    return is_gone and any(
        name.startswith(module) and run.tests[name] == "passed" for name in run.tests
    )


def _has_run(test: str, run: CheckRun) -> bool:
    """Tell whether the test ran, or any in it if it is a module that had skipped itself."""
    if test in run.tests:
        return run.tests[test] != "skipped"
    return any(name.startswith(test) and run.tests[name] != "skipped" for name in run.tests)


def _needed(names: Sequence[str], helps: Callable[[Sequence[str]], bool]) -> str | None:
    """Find by halving one name without which the rest do not help."""
    if not names or not helps(names):
        return None
    too_few, enough = 0, len(names)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if helps(names[:middle]) else (middle, enough)
    return names[enough - 1]


def _stand_in(value: str) -> str:
    """Make up a value of the same kind, which leads to none of the user's servers."""
    if _SWITCH.fullmatch(value):
        return value
    if scheme := re.match(r"[\w+]+://", value):
        return f"{scheme[0]}placeholder.invalid/placeholder"
    return "1" if value.isdigit() else "placeholder.invalid"


def _digest(asked: object) -> str:
    return hashlib.sha256(ascii(asked).encode()).hexdigest()[:40]
