"""Finds a check that judges an old build in the candidate's place.

What is carried or installed only says where to look. The proof is a run on a tree in which the
changed source cannot compile: a check that gives the same result never used it. A linter
fails on that tree too, so a check that fails there must also build, or do without the old build.
"""

import re
from collections.abc import Sequence

from arena.checks.obstacles.experiments import rerun, rerun_broken
from arena.checks.obstacles.obstacle import Obstacle
from arena.checks.obstacles.old_build import OldBuild
from arena.checks.obstacles.suspects import suspects, with_packages
from arena.core.evidence import CheckRun
from arena.languages.paths import is_test
from arena.workspace.store import EXECUTABLE, FILE
from arena.workspace.workspace import Workspace


def find(workspace: Workspace, base: str, tree: str, runs: Sequence[CheckRun]) -> Obstacle | None:
    """Find an old build that `runs`, the checks' runs on `tree`, used in place of the source."""
    # A linter reads the source, and says nothing about a build.
    runs = [run for run in runs if run.tests] or runs
    changes = workspace.store.changes(base, tree)
    changed = [c.path for c in changes if c.new and c.new.mode in (FILE, EXECUTABLE)]
    for old in suspects(workspace, base, changed) if runs else ():
        sources = [path for path in old.sources if not is_test(path)] or old.sources
        broken = with_packages(workspace, tree, sources)
        pairs = [(run, rerun_broken(run, workspace, broken)) for run in runs]
        if all(_is_same(*pair) for pair in pairs) or (
            _is_only_read(old, pairs, workspace)
            and not _tests_see_change(base, sources, runs, workspace)
        ):
            place = str(old.place).removeprefix(f"{workspace.project.root}/")
            cause = f"The checks do not use {sources[0]}, and would judge the old build in {place}"
            advice = "Or build in the check itself, and leave what is built out of `carry`"
            return Obstacle(cause, "setup", advice=advice)
    return None


def _is_only_read(
    old: OldBuild, pairs: list[tuple[CheckRun, CheckRun]], workspace: Workspace
) -> bool:
    """Tell whether the checks read the source, as a linter does, and run the old build.

    Each pair is a check's run on the candidate, and its run on the broken tree.
    """
    # A run that only failed says something if it got further than on the broken tree.
    pairs = [
        (run, broken)
        for run, broken in pairs
        if run.passed or "passed" in run.tests.values() or (run.tests and not broken.tests)
    ]
    # A test loads such source as it is. Compiled source may be read by a test that only lints.
    if not old.is_compiled and any(_fails_more(*pair) for pair in pairs):
        return False
    readers = (run for run, broken in pairs if not _is_same(run, broken))
    if any(old.is_renewed_by(run, workspace) for run in readers):
        return False
    return any(_rests_on(old, run, broken, workspace) for run, broken in pairs)


def _rests_on(old: OldBuild, run: CheckRun, broken: CheckRun, workspace: Workspace) -> bool:
    """Tell whether the check needs the old files, for tests that broken source does not fail."""
    if workspace.isolation == "none":
        # Nothing can be hidden, so every test may need them.
        return not _fails_more(run, broken)
    without = old.run_without(run, workspace)
    lost = _lost(run, without)
    if _fails_more(run, broken) and lost & _lost(run, broken):
        return False
    if run.passed or "passed" in run.tests.values():
        return bool(lost) or (run.passed and not without.passed)
    return _words(run) != _words(without)


def _tests_see_change(
    base: str, sources: list[str], runs: Sequence[CheckRun], workspace: Workspace
) -> bool:
    """Tell whether a test fails with the base's source, which unlike broken source still lints."""
    earlier = {path: workspace.store.read(base, path) for path in sources}
    return any(
        _fails_more(run, rerun(run, workspace, workspace.store.compose(run.tree, earlier)))
        for run in runs
        if run.tests
    )


def _lost(run: CheckRun, other: CheckRun) -> set[str]:
    return {test for test, was in run.tests.items() if was == "passed" != other.tests.get(test)}


def _fails_more(run: CheckRun, other: CheckRun) -> bool:
    return bool(set(other.failing) - set(run.failing))


def _is_same(run: CheckRun, other: CheckRun) -> bool:
    if (run.passed, run.exit_code, run.tests) != (other.passed, other.exit_code, other.tests):
        return False
    # A candidate that does not compile fails as the broken tree does, in other words.
    return run.passed or (
        "not source" not in other.output and (bool(run.tests) or _words(run) == _words(other))
    )


def _words(run: CheckRun) -> str:
    return re.sub(r"[\d.]+|/\S+", "", run.output)
