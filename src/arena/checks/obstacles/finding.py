"""Looks for an obstacle in one run of a check: first in what it said, and then by experiment."""

from collections.abc import Collection
from dataclasses import replace

from arena.checks.compare import is_named
from arena.checks.obstacles.experiments import Experiments
from arena.checks.obstacles.obstacle import Obstacle
from arena.checks.obstacles.preparation import never_ran, of_preparation
from arena.checks.obstacles.symptoms import Symptoms
from arena.checks.obstacles.withheld import Withheld
from arena.checks.runners.report import WHY_SKIPPED
from arena.core.evidence import CheckRun, is_command
from arena.workspace.workspace import Workspace


def find(run: CheckRun, workspace: Workspace) -> Obstacle | None:
    return of_failure(run, workspace) or of_skips(run, workspace)


def of_failure(run: CheckRun, workspace: Workspace, *, by_output: bool = True) -> Obstacle | None:
    """Look into the failures, but for those that `allow_failing` excuses."""
    if run.passed:
        return None
    if never_ran(run):
        return of_preparation(run, workspace)
    excused = workspace.settings.allow_failing
    failing = [test for test in run.failing if not is_named(test, excused)]
    if not is_command(run) or (not failing and (run.failing or is_named(run.command, excused))):
        return None
    withheld = Withheld(workspace, run.tree)
    # The output does not say which test a complaint belongs to.
    by_output = by_output and len(failing) == len(run.failing)
    if by_output and (said := read_from(run, workspace, withheld)):
        return said
    return None if run.timed_out else Experiments(run, workspace, withheld, failing, ()).find()


def read_from(
    run: CheckRun, workspace: Workspace, withheld: Withheld | None = None
) -> Obstacle | None:
    """Go by a failed run's output alone."""
    withheld = withheld or Withheld(workspace, run.tree)
    return Symptoms(run, run.output, workspace, withheld).of_failure()


def of_skips(run: CheckRun, workspace: Workspace, known: Collection[str] = ()) -> Obstacle | None:
    """Look into the skipped tests, but for the `known` and those that `allow_failing` names."""
    excused = workspace.settings.allow_failing
    skipped = [test for test, outcome in run.tests.items() if outcome == "skipped"]
    skipped = [test for test in skipped if test not in known and not is_named(test, excused)]
    if not skipped or not is_command(run):
        return None
    withheld, wanted = Withheld(workspace, run.tree), set(skipped)
    rows = (row.partition("\t") for row in run.measurements.get(WHY_SKIPPED, "").splitlines())
    reasons = "\n".join(reason for test, _, reason in rows if test in wanted)
    said = Symptoms(run, reasons, workspace, withheld).of_skips() if reasons else None
    found = said or Experiments(run, workspace, withheld, (), skipped).find()
    if found is None:
        return None
    way_out = "To leave them skipped, name them with --allow-failing"
    return replace(
        found, advice=". ".join(filter(None, [found.advice, way_out])), topic="", name=""
    )
