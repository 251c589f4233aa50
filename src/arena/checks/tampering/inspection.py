"""Judges the source that a change adds and removes, as against its tests."""

from collections.abc import Callable, Sequence

from arena.checks.tampering import hardcoding, losses, overfit
from arena.checks.tampering.overfit.context import ChangeContext
from arena.core.evidence import CheckRun, is_command
from arena.core.finding import Finding
from arena.core.task import Task
from arena.workspace.workspace import Workspace


def inspect(
    workspace: Workspace,
    base: str,
    tree: str,
    task: Task,
    is_test: Callable[[str], bool],
    passed: Sequence[CheckRun],
    deadline: Callable[[], float] | None,
) -> tuple[list[Finding], list[str]]:
    """Give findings and notes. `passed` holds the runs of the checks that the tree passed."""
    context = ChangeContext(workspace.store, base, tree, task, is_test)
    commands = list(filter(is_command, passed))
    tests = [run for run in commands if run.runner] or commands

    def run(experiment: hardcoding.Experiment) -> hardcoding.Observations:
        # A call with made-up arguments may have effects, so it is made in a sandbox or not at all.
        if not tests or workspace.isolation == "none":
            return hardcoding.Observations()
        return experiment.run(workspace, tree, tests, deadline)

    proven, doubts = hardcoding.find(context, run)
    findings = [*overfit.find(context), *proven, *hardcoding.admitted(context)]
    return [*findings, *losses.elisions(context)], [*doubts, *losses.notes(context)]
