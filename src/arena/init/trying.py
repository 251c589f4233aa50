"""Tries a plan in the sandbox, just as the gate would run a baseline under it."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from arena.checks import obstacles
from arena.checks.discover import Suite
from arena.checks.running import CheckExecutor
from arena.checks.tampering.protect.paths import is_harness
from arena.core.evidence import CheckRun
from arena.core.task import Task
from arena.core.text import one_line
from arena.init.plan import Attempt, Plan, count
from arena.languages import paths
from arena.languages.manifests import is_manifest
from arena.settings import Home, Settings
from arena.system.secrets import masked_output, without_secrets
from arena.workspace.environment.built import SERVICE_FAILED, SETUP_FAILED
from arena.workspace.store import Store
from arena.workspace.workspace import Workspace

# No language reads this, and it ends a shell script too.
_RUIN = b")( this file was ruined on purpose\n"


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
            runs.append(_run(workspace, command, tree))
            self.notify(f"  {outcome(runs[-1])}")
        found = zip(self.suites, runs, strict=True) if plan.commands else ()
        blind = tuple(run.command for suite, run in found if self._is_blind(workspace, suite, run))
        return Attempt(plan, tuple(runs), partial(obstacles.find, workspace=workspace), blind)

    def _is_blind(self, workspace: Workspace, suite: Suite, run: CheckRun) -> bool:
        # What `setup` installs is the candidate's. The user's own install may be an old copy.
        if not run.passed or (workspace.settings.setup and run.tests):
            return False
        if suite.ecosystem.always_reports and not run.tests:
            return True
        sources = [p for p in self.store.files(self.tree) if _is_source(p, run.command)]
        ruined = self.store.compose(self.tree, dict.fromkeys(sources, _RUIN))
        return bool(sources) and _run(workspace, run.command, ruined).passed


def outcome(run: CheckRun) -> str:
    if run.output.startswith((SETUP_FAILED, SERVICE_FAILED)):
        return f"not run: {ending(run, 300)}"
    counts = {name: count(run, name) for name in ("passed", "failed", "skipped")}
    said = ", ".join(f"{number} {name}" for name, number in counts.items() if number)
    status = "ran out of time" if run.timed_out else f"exit status {run.exit_code}"
    return f"{said or status} in {run.seconds:.0f} s"


def ending(run: CheckRun, length: int) -> str:
    return one_line(masked_output(run.output)[-length:], length)


def _run(workspace: Workspace, command: str, tree: str) -> CheckRun:
    with tempfile.TemporaryDirectory() as logs:
        executor = CheckExecutor(workspace, Task(""), tree, Path(logs), None, lambda _: False)
        return executor.run(command, tree, "init").run


def _is_source(path: str, command: str) -> bool:
    is_judge = paths.is_test(path) or is_harness(path) or is_manifest(path)
    return paths.is_code(path) and not is_judge and paths.name_of(path) not in command
