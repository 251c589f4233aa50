"""Judges a candidate tree against its base, by what Arena itself runs."""

import dataclasses
import hashlib
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from math import inf
from pathlib import Path

from arena.checks.faults import Faults, some
from arena.checks.gate import diagnose, holdout, proof, reach
from arena.checks.gate.cache import Cache
from arena.checks.gate.old_tests import OldTests
from arena.checks.gate.records import TrialInputs
from arena.checks.gate.selection import Untouched
from arena.checks.gate.trial import Trial
from arena.checks.obstacles.preparation import never_ran
from arena.checks.runners import warm
from arena.checks.runners.report import ObservedRun, Selection
from arena.checks.running import CheckExecutor, builtin_of
from arena.checks.tampering import inspection
from arena.checks.tampering.protect import muting, settings, weakening
from arena.checks.tampering.protect.alterations import Alterations
from arena.checks.tampering.protect.edits import Edit
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.core.evidence import Baseline, CheckRun, Examination, Tests, is_builtin
from arena.core.excuses import could_pass
from arena.core.finding import SUSPICION, Finding
from arena.core.task import Task
from arena.workspace.workspace import Workspace

Custom = Callable[[str], CheckRun]


class Gate:
    """Examines candidates. It keeps nothing about one, so it can examine several at once.

    `deadline` gives the seconds left in the run; a check that it cuts off raises `OverBudget`.
    `is_proving` is false for checks that are not meant to cover the whole change.
    """

    def __init__(
        self,
        workspace: Workspace,
        *,
        task: Task,
        base: str,
        checks: Sequence[str],
        folder: Path,
        custom: Sequence[Custom] = (),
        deadline: Callable[[], float] | None = None,
        is_proving: bool = True,
    ) -> None:
        self._is_proving = is_proving
        self._workspace, self._task, self._base, self._folder = workspace, task, base, folder
        self._checks = tuple(dict.fromkeys(checks))
        self._custom = tuple(custom)
        self._holdouts = tuple(dict.fromkeys(workspace.settings.holdouts))
        self._faults = Faults(task)
        builtins = filter(None, map(builtin_of, self._checks + self._holdouts))
        expectations = [path for builtin in builtins for path in builtin.protected]
        self._protection = ProtectedFiles(workspace, task, base, self._checks, expectations)
        self._runner = CheckExecutor(
            workspace, task, base, folder, deadline, self._protection.is_watched
        )
        self._lock = threading.Lock()

    def protected(self, path: str) -> bool:
        """Tell whether the base's version of this file, named from the root, will judge."""
        return self._protection.is_protected(path)

    def baseline(self) -> Baseline:
        runs = [self._on_base(command) for command in self._checks]
        return Baseline(self._base, (*runs, *(check(self._base) for check in self._custom)))

    def hints(self, baseline: Baseline) -> tuple[str, ...]:
        """Name the settings that may help the checks which failed for want of something."""
        found = (diagnose.hint(run, self._workspace, self._task) for run in baseline.checks)
        return _distinct(filter(None, found))

    def examine(
        self, tree: str, baseline: Baseline, *, label: str, only: Collection[str] | None = None
    ) -> Examination:
        commands = [command for command in self._checks if only is None or command in only]
        if tree == self._base:
            return self._unchanged(baseline, commands)
        protection, store = self._protection, self._workspace.store
        if store.is_too_large(self._base, tree):
            fault = self._faults.too_large(store.weights(self._base, tree))
            return Examination(base=self._base, tree=tree, findings=(fault,))
        guarded = protection.under_base_tests(tree)
        altered = Alterations(protection, tree, (t for run in baseline.checks for t in run.tests))
        candidate = TrialInputs(self._workspace, protection, self._faults, tree, guarded, altered)
        trials = list(self._trials(candidate, baseline, commands, label))
        found = self._gather(candidate, trials)
        if could_pass(found):
            found = self._with_holdouts(found, label, {x.test for t in trials for x in t.lapses})
        if trials and could_pass(found):
            shown = (by for trial in trials if (by := proof.proven_by(trial)))
            by = max(shown, key=lambda whose: whose == "user", default=None)
            found = dataclasses.replace(found, proof="fixed" if by else "held", proof_by=by)
        unloaded = self._unloaded(tree, trials) if self._is_proving else []
        # Read last, since the search for proof adds runs and fixed tests.
        return dataclasses.replace(
            found,
            guards=tuple(run for trial in trials for run in trial.guards),
            tests=_tests(trials),
            notes=_distinct([*found.notes, *unloaded]),
        )

    def _gather(self, candidate: TrialInputs, trials: Sequence[Trial]) -> Examination:
        """Join the trials' findings with those on the edited tests and on the source."""
        tree = candidate.tree
        findings = [finding for trial in trials for finding in trial.findings]
        findings += weakening.forbidden(self._protection, self._faults, tree)
        old_tests = OldTests(candidate, trials)
        edits = old_tests.edits(_loosened(candidate, trials))
        reported = dict(edit.reported(self._task) for edit in edits)
        findings += reported
        cheats, doubts = self._inspect(tree, trials)
        findings += (finding for finding in cheats if finding.kind != SUSPICION)
        return Examination(
            base=self._base,
            tree=tree,
            checks=tuple(trial.result for trial in trials),
            comparisons=tuple(trial.comparison for trial in trials),
            findings=tuple({finding.id: finding for finding in findings}.values()),
            suspicions=tuple(finding for finding in cheats if finding.kind == SUSPICION),
            edits=tuple(reported.values()),
            changed_tests=_distinct(old_tests.changed()),
            notes=(*(note for trial in trials for note in trial.notes), *doubts),
        )

    def _unloaded(self, tree: str, trials: Sequence[Trial]) -> list[str]:
        if not all(trial.passed for trial in trials):
            return []
        runs = [trial.own for trial in trials if trial.own.report.loaded]
        names = some(reach.never_loaded(runs, self._protection, tree))
        commands = "`, `".join(seen.run.command for seen in runs)
        return [self._task.say("gate.never_loaded", command=commands, names=names)] if names else []

    def _inspect(self, tree: str, trials: Sequence[Trial]) -> tuple[list[Finding], list[str]]:
        passed = [trial.own.run for trial in trials if trial.passed]
        is_test, deadline = self._protection.is_test, self._runner.deadline
        return inspection.inspect(
            self._workspace, self._base, tree, self._task, is_test, passed, deadline
        )

    def _with_holdouts(self, found: Examination, label: str, edited: set[str]) -> Examination:
        runs = holdout.run_all(self._runner, self._holdouts, found.tree, label, edited)
        faults = () if all(run.passed for run in runs) else (self._faults.holdout(),)
        checks, findings = (*found.checks, *runs), found.findings + faults
        return dataclasses.replace(found, checks=checks, findings=findings)

    @cached_property
    def _cache(self) -> Cache:
        return Cache(self._workspace)

    def _on_base(self, command: str) -> CheckRun:
        stem = f"base-{self._base[:8]}-{_short(command)}"
        if is_builtin(command):
            return self._runner.run(command, self._base, stem).run
        with self._lock:
            run = self._cache.get(self._base, command, self._folder, f"logs/{stem}.log")
            if run is not None:
                return run
            if any(path.endswith("_test.go") for path in self._workspace.store.files(self._base)):
                warm.go_cache(self._workspace.toolchain.env)
            run = self._runner.run(command, self._base, stem).run
            diagnose.require_programs(run, self._workspace)
            if hint := diagnose.hint(run, self._workspace, self._task):
                return dataclasses.replace(run, output=f"{run.output}\n[Arena] {hint}.\n")
            if not (run.timed_out or never_ran(run)):
                self._cache.put(run, self._folder)
            return run

    def _unchanged(self, baseline: Baseline, commands: Sequence[str]) -> Examination:
        left_out = set(self._checks) - set(commands)
        runs = tuple(run for run in baseline.checks if run.command not in left_out)
        return Examination(
            base=self._base,
            tree=self._base,
            checks=runs,
            tests=Tests(still_failing=_distinct(test for run in runs for test in run.failing)),
            findings=(self._faults.no_change(),),
        )

    def _trials(
        self, candidate: TrialInputs, baseline: Baseline, commands: Sequence[str], label: str
    ) -> Iterator[Trial]:
        known = {run.command: run for run in baseline.checks}
        for number, command in enumerate(commands, 1):
            before = known.get(command) or self._on_base(command)
            run_on = partial(self._run_command, before, f"{label}-{number}")
            spare = Untouched.find(before, self._protection, candidate.tree, candidate.guarded)
            own = run_on(candidate.tree, "", inf, spare.watching if spare else None)
            yield _conduct(Trial(candidate, before, own, run_on, spare))
        for check in self._custom:
            run_on = partial(_run_custom, check)
            own = run_on(candidate.tree, "", inf, None)
            before = known.get(own.run.command) or check(self._base)
            yield _conduct(Trial(candidate, before, own, run_on))

    def _run_command(
        self,
        before: CheckRun,
        stem: str,
        tree: str,
        name: str,
        most: float,
        selection: Selection | None,
    ) -> ObservedRun:
        stem = f"{stem}-{name}" if name else stem
        return self._runner.run(before.command, tree, stem, before, most, selection)


def _loosened(candidate: TrialInputs, trials: Sequence[Trial]) -> list[Edit]:
    """List the settings, steps and muting comments by which the checks now demand less."""
    protection, tree = candidate.protection, candidate.tree
    commands = [trial for trial in trials if trial.is_command]
    counted = all(trial.own.run.runner for trial in commands)
    edits = [
        *settings.loosened(protection, tree),
        *weakening.find(protection, tree, counts_tests=counted),
    ]
    green = [trial for trial in commands if trial.passed]
    mutings = muting.find(protection, tree)
    unmuted = protection.store.compose(tree, {m.edit.test: m.unmuted for m in mutings})
    is_needed = bool(mutings) and not all(trial.passes_on(unmuted, "unmuted") for trial in green)
    for found in mutings:
        if is_needed or found.covers_old_code:
            edits.append(
                dataclasses.replace(found.edit, silences=is_needed and found.covers_old_code)
            )
    return edits


def _conduct(trial: Trial) -> Trial:
    trial.judge()
    if not is_builtin(trial.before.command):
        trial.guard()
    return trial


def _run_custom(check: Custom, tree: str, *_: object) -> ObservedRun:
    return ObservedRun(check(tree))


def _tests(trials: Sequence[Trial]) -> Tests:
    return Tests(
        fixed=_distinct(test for trial in trials for test in trial.delta.fixed),
        broken=_distinct(test for trial in trials for test in trial.delta.broken),
        missing=_distinct(test for trial in trials for test in trial.delta.missing),
        flaky=_distinct(test for trial in trials for test in trial.flaky),
        still_failing=_distinct(test for trial in trials for test in trial.delta.still_failing),
    )


def _distinct(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))


def _short(command: str) -> str:
    return hashlib.sha256(command.encode(errors="replace")).hexdigest()[:6]
