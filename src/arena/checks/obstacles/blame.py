"""Stops a run whose checks cannot work here, unless making them work is its task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from arena.checks.obstacles import finding, stale
from arena.checks.obstacles.obstacle import Obstacle
from arena.checks.obstacles.packages import Packages
from arena.checks.obstacles.preparation import never_ran, of_preparation
from arena.core.evidence import Baseline, CheckRun, Examination, is_builtin, is_command
from arena.core.excuses import judged
from arena.core.task import Task
from arena.languages.manifests import is_manifest
from arena.workspace.workspace import Workspace


@dataclass(frozen=True)
class Blame:
    """Raises `SetupError` where the machine, and not the work, is why a check cannot judge."""

    workspace: Workspace
    task: Task
    # A given change costs no solver, and may itself remove the obstacle. So it is tried first.
    is_verifying: bool

    def on_baseline(self, baseline: Baseline) -> None:
        for run in () if self.is_verifying else baseline.checks:
            self._stop_for(finding.find(run, self.workspace))

    def before_checks(self, base: str, tree: str, checks: Sequence[str]) -> None:
        if commands := [check for check in checks if not is_builtin(check)]:
            self._stop_for(Packages(self.workspace, base, tree, commands).unmet())

    def on_candidate(self, baseline: Baseline, found: Examination) -> None:
        runs = [run for run in found.checks if not run.holdout and run.tree != found.base]
        before = {run.command: run for run in baseline.checks}
        passing = {run.command for run in judged(found).checks if run.passed}
        for run in runs:
            self._stop_for(self._of_failure(run, before.get(run.command), found.base))
            # A run whose failures are excused would be approved, and its skips with it.
            if run.command in passing or set(run.tests.values()) == {"skipped"}:
                self._stop_for(self._of_skips(run, before.get(run.command)))
        commands = list(filter(is_command, runs))
        if not any(never_ran(run) for run in commands):
            self._stop_for(stale.find(self.workspace, found.base, found.tree, commands))

    def _of_failure(self, run: CheckRun, before: CheckRun | None, base: str) -> Obstacle | None:
        if run.passed:
            return None
        if never_ran(run):
            return of_preparation(run, self.workspace) if before and never_ran(before) else None
        return self._of_packages(run, base) or (
            self._of_old_failure(run, before) if before else None
        )

    def _of_old_failure(self, run: CheckRun, before: CheckRun) -> Obstacle | None:
        """Look for an obstacle, unless the change broke something that passed on the base."""
        was_passing = any(
            outcome == "passed" != run.tests.get(test) for test, outcome in before.tests.items()
        )
        if was_passing or (before.passed and not run.failing):
            return None
        # A solver's code can say anything, so only an experiment speaks for it.
        return finding.of_failure(run, self.workspace, by_output=self.is_verifying)

    def _of_packages(self, run: CheckRun, base: str) -> Obstacle | None:
        changed = (change.path for change in self.workspace.store.changes(base, run.tree))
        if self.workspace.settings.setup or not any(map(is_manifest, changed)):
            return None
        # Such tools as Cargo and Maven fetch what a changed manifest asks for as they build.
        said = finding.read_from(run, self.workspace)
        return replace(said, topic="", name="") if said and said.setting == "setup" else None

    def _of_skips(self, run: CheckRun, before: CheckRun | None) -> Obstacle | None:
        """Look into skipped tests, but for those that ran on the base: the gate reports them."""
        old = None
        if before and self.is_verifying:
            # Asked of the base, since that answer is kept from one change to the next.
            now_run = {test for test in before.tests if run.tests.get(test) != "skipped"}
            old = finding.of_skips(before, self.workspace, now_run)
        return old or finding.of_skips(run, self.workspace, before.tests if before else ())

    def _stop_for(self, obstacle: Obstacle | None) -> None:
        if obstacle and not obstacle.is_the_task(self.task.text):
            raise obstacle.error()
