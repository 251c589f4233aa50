"""Runs the held-out checks. Whether they passed is all that leaves this module."""

import dataclasses
from collections.abc import Collection, Sequence
from functools import cache

from arena.checks.faults import Faults
from arena.checks.gate import diagnose
from arena.checks.runners.report import ObservedRun
from arena.checks.running import CheckExecutor
from arena.checks.tampering import cheats
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.core.evidence import CheckRun, is_builtin


def run_all(
    runner: CheckExecutor, commands: Sequence[str], tree: str, label: str, edited: Collection[str]
) -> list[CheckRun]:
    """Run the holdouts. Their output stays in their logs, which no solver can read.

    `edited` are the old tests whose changes already have findings of their own.
    """
    # Apart from the gate's, so that no finding can name a file that only they use.
    protection = ProtectedFiles(runner.workspace, runner.task, runner.base, commands)
    runner = dataclasses.replace(runner, is_watched=protection.is_watched)
    runs = (
        _run(runner, protection, c, tree, f"{label}-holdout-{n}", edited)
        for n, c in enumerate(commands, 1)
    )
    return [
        dataclasses.replace(run, holdout=True, findings=(), output="", measurements={})
        for run in runs
    ]


def _run(
    runner: CheckExecutor,
    protection: ProtectedFiles,
    command: str,
    tree: str,
    stem: str,
    edited: Collection[str],
) -> CheckRun:
    @cache
    def on_base() -> CheckRun:
        return runner.run(command, runner.base, f"{stem}-base").run

    def has_cheated(seen: ObservedRun) -> bool:
        report = seen.report
        signs = (report.disarmed, report.cut_short, report.raised, report.skipped_by)
        # The base is run only where there is something to compare with it.
        is_suspect = any((*signs, seen.rewritten))
        return is_suspect and any(cheats.find(seen, on_base(), protection, Faults(runner.task)))

    if is_builtin(command):
        return runner.run(command, tree, stem, on_base()).run
    seen = runner.run(command, tree, stem)
    run = seen.run
    diagnose.require_programs(run, runner.workspace, secret=True)
    if not run.passed:
        return run
    if has_cheated(seen):
        return dataclasses.replace(run, passed=False)
    guarded = protection.under_base_tests(tree)
    is_own_judge = {*protection.named.scripts, *protection.named.data, *protection.named.goals}
    if guarded.files and (run.runner or is_own_judge.intersection(guarded.files)):
        other = runner.run(command, guarded.tree, f"{stem}-base-tests")
        return dataclasses.replace(run, passed=_holds(other, edited) and not has_cheated(other))
    return run


def _holds(seen: ObservedRun, edited: Collection[str]) -> bool:
    """Judge the run under the base's tests. It may find none, if the change brings the first."""
    run = seen.run
    if run.timed_out or seen.report.unfinished:
        return False
    if run.failing:
        return all(test in edited for test in run.failing)
    return run.passed or (bool(run.runner) and (run.exit_code in (0, 5) or bool(run.tests)))
