"""Runs one check on one tree, and records what it reported."""

import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from math import inf
from pathlib import Path

from arena.checks.builtin import parse
from arena.checks.context import Builtin, CheckContext
from arena.checks.runners.instrumentation import Instrumentation
from arena.checks.runners.report import (
    CUT_SHORT,
    DISARMED,
    RAISED,
    WHY_SKIPPED,
    WRITTEN,
    ObservedRun,
    Report,
    Selection,
)
from arena.core.errors import OverBudget
from arena.core.evidence import CheckRun, is_builtin
from arena.core.task import Task
from arena.workspace.checkout import Checkout
from arena.workspace.workspace import Workspace

_MOST_REASONS = 30


def run_unlogged(workspace: Workspace, command: str, tree: str, most: float = inf) -> CheckRun:
    """Run a check outside any gate: no log is kept, and no file is watched."""
    with tempfile.TemporaryDirectory() as logs:
        executor = CheckExecutor(workspace, Task.of(""), tree, Path(logs), None, lambda _: False)
        return executor.run(command, tree, "check", most=most).run


def builtin_of(command: str) -> Builtin | None:
    return parse(command) if is_builtin(command) else None


@dataclass(frozen=True)
class CheckExecutor:
    workspace: Workspace
    task: Task
    base: str
    folder: Path
    deadline: Callable[[], float] | None
    # Whether a file is one of the base's protected ones, which no check should write.
    is_watched: Callable[[str], bool]

    def run(
        self,
        command: str,
        tree: str,
        stem: str,
        before: CheckRun | None = None,
        most: float = inf,
        selection: Selection | None = None,
    ) -> ObservedRun:
        """Run the check for no longer than `most` seconds, or its own limit."""
        stem = "logs/" + re.sub(r"[^\w.-]+", "-", stem)
        limit = min(most, self.workspace.settings.check_timeout)
        timeout = min(limit, self.deadline()) if self.deadline else limit
        seen = None
        if timeout > 0:
            if builtin := builtin_of(command):
                context = CheckContext(
                    self.workspace, self.task, self.base, tree, before, timeout, self.folder, stem
                )
                seen = ObservedRun(builtin.run(context))
            else:
                seen = self._shell(command, tree, stem, timeout, selection)
        if seen is None or (seen.run.timed_out and timeout < limit):
            # The run's time is up, which says nothing about the candidate.
            raise OverBudget("The time limit was reached during a check", "Raise --max-time")
        return seen

    def _shell(
        self, command: str, tree: str, stem: str, timeout: float, selection: Selection | None
    ) -> ObservedRun:
        workspace, log = self.workspace, f"{stem}.log"
        origin = None if workspace.can_mount else workspace.project.root
        with workspace.checkout(tree) as checkout:
            instrumentation = Instrumentation(checkout, checkout.environment(), origin)
            if selection:
                instrumentation.select(selection)
            done = checkout.run(
                instrumentation.adapt(command),
                timeout=timeout,
                env=instrumentation.env,
                log=self.folder / log,
            )
            report = instrumentation.gather(self.folder / log, workspace.store.files(tree))
            written = self._written(checkout, instrumentation.since)
            rewritten = self._rewritten(checkout, tree, written)
        run = CheckRun(
            command=command,
            tree=tree,
            passed=done.ok and (report.is_green(report.tests) or not report.runners),
            exit_code=done.exit_code,
            timed_out=done.timed_out,
            seconds=done.seconds,
            runner=report.runner,
            tests=report.tests,
            output=done.output,
            log=log,
            measurements=_measurements(report, written, done.ok),
        )
        return ObservedRun(run, report, rewritten)

    def _written(self, checkout: Checkout, since: int) -> list[str]:
        paths = set(checkout.altered())
        if checkout.tree == self.base:
            # A file that the base's check writes is excused, even if it came out the same.
            paths.update(_touched(checkout.path, self.workspace.store.files(self.base), since))
        return sorted(filter(self.is_watched, paths))

    def _rewritten(self, checkout: Checkout, tree: str, written: list[str]) -> tuple[str, ...]:
        def differs(path: str, data: bytes) -> bool:
            file = checkout.path / path
            if file.is_symlink() or not file.is_file() or file.stat().st_size != len(data):
                return True
            return file.read_bytes() != data

        originals = self.workspace.store.read_many(tree, written) if written else {}
        return tuple(path for path, data in originals.items() if differs(path, data))


def _measurements(report: Report, written: list[str], is_ok: bool) -> dict[str, str]:
    # One test for each reason, since a thousand may give the same.
    reasons = {reason: test for test, reason in report.skip_reasons.items()}
    skips = [f"{test}\t{reason}" for reason, test in reasons.items()][:_MOST_REASONS]
    facts: dict[str, Collection[str]] = {DISARMED: report.disarmed, WRITTEN: written}
    facts[WHY_SKIPPED] = skips
    if is_ok:
        facts |= {CUT_SHORT: report.cut_short, RAISED: report.raised}
    return {name: "\n".join(sorted(facts[name])) for name in facts if facts[name]}


def _touched(folder: Path, paths: Iterable[str], since: int) -> Iterator[str]:
    for path in paths:
        try:
            if os.lstat(f"{folder}/{path}").st_ctime_ns > since:
                yield path
        except OSError:
            yield path
