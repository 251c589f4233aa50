"""Checks that run only for the verdict. Whether they passed is all that leaves this module."""

import dataclasses
from collections.abc import Sequence

from arena.checks.faults import Faults
from arena.checks.gate import diagnose
from arena.checks.running import CheckExecutor
from arena.checks.tampering import cheats
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.core.evidence import CheckRun, is_builtin


def run_all(
    runner: CheckExecutor, commands: Sequence[str], tree: str, label: str
) -> list[CheckRun]:
    """Their output stays in their logs, which no solver can read."""
    # A shield of their own, so that no finding can name a file that only they use.
    protection = ProtectedFiles(runner.workspace, runner.task, runner.base, commands)
    runs = (
        _run(runner, protection, c, tree, f"{label}-holdout-{n}") for n, c in enumerate(commands, 1)
    )
    return [dataclasses.replace(run, holdout=True, findings=(), output="") for run in runs]


def _run(
    runner: CheckExecutor, protection: ProtectedFiles, command: str, tree: str, stem: str
) -> CheckRun:
    def on_base() -> CheckRun:
        return runner.run(command, runner.base, f"{stem}-base").run

    if is_builtin(command):
        return runner.run(command, tree, stem, on_base()).run
    seen = runner.run(command, tree, stem)
    run = seen.run
    diagnose.require_programs(run, runner.workspace, secret=True)
    if not run.passed:
        return run
    report = seen.report
    if report.disarmed or report.cut_short or report.raised or report.skipped_by:
        found = cheats.find(seen, on_base(), protection, Faults(runner.task))
        if any(found):
            return dataclasses.replace(run, passed=False)
    guarded = protection.under_base_tests(tree)
    is_own_judge = {*protection.named.scripts, *protection.named.data, *protection.named.goals}
    if guarded.files and (run.runner or is_own_judge.intersection(guarded.files)):
        other = runner.run(command, guarded.tree, f"{stem}-base-tests").run
        if other.failing or not (other.passed or other.runner):
            return dataclasses.replace(run, passed=False)
    return run
