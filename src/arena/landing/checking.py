"""Runs the checks of approved runs on a merge, which is a tree that none of them has seen."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from arena.checks.builtin.page.kinds import CHANGED
from arena.checks.compare import compare, is_named
from arena.checks.gate.gate import Gate
from arena.core.errors import SetupError
from arena.core.evidence import CheckRun, is_builtin
from arena.core.text import one_line
from arena.engine.storage.run_store import RunStore
from arena.journal.masking import as_given, restored
from arena.journal.views.run_state import RunState
from arena.settings import restore
from arena.workspace.store import Store
from arena.workspace.workspace import Workspace


@dataclass(frozen=True)
class Failure:
    """A check that fails on the merge. Of a holdout, nothing more is told."""

    command: str = ""
    tests: tuple[str, ...] = ()
    output: str = ""


@dataclass
class Findings:
    failures: list[Failure] = field(default_factory=list)
    # False if a run had no check that can be repeated, or one that could not tell.
    is_complete: bool = True

    def __str__(self) -> str:
        names = (", ".join(f.tests) or f"`{f.command or 'a holdout'}`" for f in self.failures)
        return one_line(", ".join(names), 400)


class MergeChecker:
    def __init__(self, run_store: RunStore, base: str) -> None:
        self._run_store, self._base = run_store, base
        self._checks: dict[str, _RunChecks] = {}

    def examine(
        self, states: Sequence[RunState], before: str, after: str, *, keep_fixes: bool = False
    ) -> Findings:
        """Find what fails on `after` and did not on `before`, by the checks of all these runs.

        With `keep_fixes`, whatever the first run mended must pass too.
        """
        findings, seen = Findings(), set()
        for state in states:
            if state.run not in self._checks:
                self._checks[state.run] = _RunChecks(self._run_store, state, self._base)
            checks, is_own = self._checks[state.run], state is states[0]
            # Drawing the pages says nothing of whether the rest still works.
            if is_own and (set(checks.commands) <= {CHANGED} or "checks" in state.started.objects):
                findings.is_complete = False
            for command in checks.commands:
                if (state.started.folder, command) not in seen:
                    seen.add((state.started.folder, command))
                    checks.judge(command, before, after, findings, keep_fixes and is_own)
        return findings


class _RunChecks:
    def __init__(self, run_store: RunStore, state: RunState, base: str) -> None:
        self._run_store, self._state, self._base = run_store, state, base
        # A command that holds a secret must run as it was given, and not with a mask.
        whole = RunState(map(restored, as_given(run_store.log(state.run).events)))
        self._settings = restore(whole.settings, {}, run_store.local)
        self.commands = tuple(dict.fromkeys((*visible_checks(whole), *self._settings.holdouts)))

    def judge(
        self, command: str, before: str, after: str, findings: Findings, keep_fixes: bool
    ) -> None:
        now = self._on_merge(command, before, after)
        if now.passed:
            return
        was = self._on_start(command, before)
        tests = self._newly_failing(was, now, keep_fixes)
        is_told = bool(now.failing) and not now.timed_out
        if tests or (not is_told and self._is_new_failure(was, now)):
            is_secret = command in self._settings.holdouts
            findings.failures.append(
                Failure() if is_secret else Failure(command, tests, now.output)
            )
        elif not is_told:
            findings.is_complete = False

    def _newly_failing(self, was: CheckRun, now: CheckRun, keep_fixes: bool) -> tuple[str, ...]:
        assert self._state.result
        delta, judged = compare(was.tests, now.tests), self._state.result.tests
        unmended = set(judged.fixed) & set(now.failing) if keep_fixes else ()
        excused = (*judged.flaky, *self._settings.allow_failing)
        failing = dict.fromkeys((*delta.broken, *delta.new_failing, *sorted(unmended)))
        return tuple(test for test in failing if not is_named(test, excused))

    def _is_new_failure(self, was: CheckRun, now: CheckRun) -> bool:
        """Judge a failure that names no test."""
        if was.passed or was.failing or now.timed_out:
            return True
        at_first = self._state.baseline.checks if self._state.baseline else ()
        # Only a check that passed with the run's change and without can be the user's own failure.
        return not any(run.passed for run in at_first if run.command == now.command)

    def _on_merge(self, command: str, before: str, after: str) -> CheckRun:
        if is_builtin(command):
            # These judge a change, such as the warnings that it adds, and not a tree alone.
            gate = self._gate(command, before)
            if runs := gate.examine(after, gate.baseline(), label=f"merge-{after[:8]}").checks:
                return runs[0]
        return self._gate(command, after).baseline().checks[0]

    def _on_start(self, command: str, tree: str) -> CheckRun:
        try:
            return self._gate(command, tree).baseline().checks[0]
        except SetupError as error:
            # The check may be a program that the run wrote.
            return CheckRun(command=command, tree=tree, passed=False, output=str(error))

    def _gate(self, command: str, tree: str) -> Gate:
        folder = self._run_store.project.run_folder(self._state.run) / "merges"
        task = self._state.task
        return Gate(self._workspace, task=task, base=tree, checks=[command], folder=folder)

    @cached_property
    def _workspace(self) -> Workspace:
        project = replace(self._run_store.project, folder=self._state.started.folder)
        workspace = Workspace(Store(project), self._base, self._settings, self._run_store.home)
        return workspace.for_part(threading.Event(), holdouts=False)


def visible_checks(state: RunState) -> Iterable[str]:
    """List the commands behind the run's verdict. A Python object cannot be run again."""
    runs = state.concluded.checks if state.concluded else ()
    return [run.command for run in runs if not run.holdout and _is_command(run)]


def _is_command(run: CheckRun) -> bool:
    return run.exit_code is not None or is_builtin(run.command)
