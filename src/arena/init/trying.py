"""Tries a plan in the sandbox, just as the gate would run a baseline under it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from arena.checks import obstacles
from arena.checks.discover import Suite
from arena.checks.obstacles.experiments import rerun_broken
from arena.checks.obstacles.preparation import never_ran
from arena.checks.running import run_unlogged
from arena.checks.tampering.protect.paths import is_harness
from arena.core.evidence import CheckRun
from arena.core.text import one_line
from arena.init.plan import Attempt, Plan, count
from arena.languages import paths
from arena.languages.manifests import is_manifest
from arena.settings import Home, Settings
from arena.system.secrets import masked_output, without_secrets
from arena.workspace.store import Store
from arena.workspace.workspace import Workspace


@dataclass(frozen=True)
class Trier:
    store: Store
    home: Home
    settings: Settings
    tree: str
    suites: Sequence[Suite]
    notify: Callable[[str], None]

    def checks(self, plan: Plan) -> tuple[str, ...]:
        start = self.store.project.folder
        return self.settings.checks or tuple(
            plan.with_variables(suite.folder.run_from(start, command))
            for suite, command in zip(self.suites, plan.commands, strict=True)
        )

    def attempt(self, plan: Plan, tree: str | None = None) -> Attempt:
        tree = tree or self.tree
        settings = plan.over(self.settings)
        workspace = Workspace(self.store, tree, settings, self.home, None, self.notify)
        runs = []
        for command in self.checks(plan):
            self.notify(without_secrets(one_line(f"trying: {command}{plan.additions}", 400)))
            runs.append(run_unlogged(workspace, command, tree))
            self.notify(f"  {outcome(runs[-1])}")
        found = zip(self.suites, runs, strict=True) if plan.commands else ()
        blind = tuple(run.command for suite, run in found if self._is_blind(workspace, suite, run))
        return Attempt(plan, tuple(runs), partial(obstacles.find, workspace=workspace), blind)

    def _is_blind(self, workspace: Workspace, suite: Suite, run: CheckRun) -> bool:
        """Tell whether the check passes without using the project's source."""
        # What `setup` installs is the candidate's. The user's own install may be an old copy.
        if not run.passed or (workspace.settings.setup and run.tests):
            return False
        if suite.ecosystem.always_reports and not run.tests:
            return True
        sources = [p for p in self.store.files(run.tree) if _is_source(p, run.command)]
        return bool(sources) and rerun_broken(run, workspace, sources).passed


def outcome(run: CheckRun) -> str:
    if never_ran(run):
        return f"not run: {ending(run, 300)}"
    counts = {name: count(run, name) for name in ("passed", "failed", "skipped")}
    said = ", ".join(f"{number} {name}" for name, number in counts.items() if number)
    status = "ran out of time" if run.timed_out else f"exit status {run.exit_code}"
    return f"{said or status} in {run.seconds:.0f} s"


def ending(run: CheckRun, length: int) -> str:
    return one_line(masked_output(run.output)[-length:], length)


def _is_source(path: str, command: str) -> bool:
    is_judge = paths.is_test(path) or is_harness(path) or is_manifest(path)
    return paths.is_code(path) and not is_judge and paths.name_of(path) not in command
