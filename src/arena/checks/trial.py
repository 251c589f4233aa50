"""One check's judgement of one candidate: its own run, then the runs that test that run."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from arena.checks import compare, diagnose
from arena.checks.compare import Delta
from arena.checks.faults import Faults, some
from arena.checks.protect.shield import Derived, Shield
from arena.checks.runners.report import Failure
from arena.checks.running import CUT_SHORT, DISARMED, WRITTEN, Seen
from arena.core.evidence import CheckRun
from arena.core.finding import Finding
from arena.workspace.workspace import Workspace

_MAX_TEST_FINDINGS = 10


@dataclass(frozen=True)
class Candidate:
    """What all the checks of one examination share."""

    workspace: Workspace
    shield: Shield
    faults: Faults
    tree: str
    # The candidate's source under the base's protected files.
    guarded: Derived


@dataclass
class Trial:
    candidate: Candidate
    before: CheckRun
    own: Seen
    # Runs the same check on another tree; the second argument names its log.
    run_on: Callable[[str, str], Seen]
    guards: list[CheckRun] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    delta: Delta = field(default_factory=Delta)
    passed: bool = False

    @property
    def result(self) -> CheckRun:
        return dataclasses.replace(self.own.run, passed=self.passed)

    def judge(self) -> None:
        run = self.own.run
        self.delta = self._compare(run)
        self.passed = self._accepts(self.own, self.delta)
        if not self.passed:
            self._explain_failure()
        if self.passed or run.exit_code == 0:
            self._find_missing(self.delta.missing)
            self._find_cheats(self.own)
        self._note_weakness()

    def guard(self) -> None:
        """The base's tests judge the candidate's source."""
        guarded = self.candidate.guarded
        if not self.passed or not guarded.files or (self.before.runner and not self.before.tests):
            return
        is_base = guarded.tree == self.before.tree
        seen = Seen(self.before) if is_base else self.derive(guarded.tree, "base-tests")
        delta = self._compare(seen.run, guarded.tree)
        if (self._accepts(seen, delta) or _lacks_only_coverage(seen.run)) and not delta.missing:
            self._find_cheats(seen)
            return
        faults, command = self.candidate.faults, self.before.command
        lost = [*seen.run.failing, *delta.missing]
        homes = self.candidate.shield.homes(lost, self.candidate.tree)
        files = list(dict.fromkeys(homes.values())) if len(homes) == len(lost) else []
        files = [file for file in files if file in guarded.files] or list(guarded.files)
        self.findings.append(faults.only_own_tests(command, lost, files))
        missing = set(self.delta.missing)
        self.delta.fixed = delta.fixed
        self.delta.broken = [test for test in delta.broken if test not in missing]
        self.delta.still_failing = [test for test in delta.still_failing if test not in missing]

    def derive(self, tree: str, name: str) -> Seen:
        seen = self.run_on(tree, f"{name}{len(self.guards) or ''}")
        self.guards.append(seen.run)
        return seen

    def _compare(self, run: CheckRun, tree: str | None = None) -> Delta:
        """Tests that the user freed, and cases that only changed their names, are not missing."""
        delta = compare.compare(self.before.tests, run.tests)
        if not delta.missing:
            return delta
        shield = self.candidate.shield
        homes = shield.homes(delta.missing, tree or self.candidate.tree)
        settled = {test for test, file in homes.items() if shield.is_freed(file)}
        passing = [test for test in delta.absent if self.before.tests[test] == "passed"]
        settled.update(compare.pair_off(passing, delta.new))
        delta.absent = [test for test in delta.absent if test not in settled]
        delta.skipped = [test for test in delta.skipped if test not in settled]
        return delta

    def _accepts(self, seen: Seen, delta: Delta) -> bool:
        run, allowed = seen.run, self.candidate.workspace.settings.allow_failing
        if self._silenced(run):
            return False
        if run.passed or run.timed_out or self.before.passed or not allowed:
            return run.passed
        if not run.runner:
            return compare.is_named(run.command, allowed) and run.exit_code == self.before.exit_code
        excused = {test for test in delta.still_failing if compare.is_named(test, allowed)}
        is_whole = not seen.report.unfinished and not delta.absent and "passed" in run.tests.values()
        return is_whole and bool(run.failing) and excused.issuperset(run.failing)

    def _silenced(self, run: CheckRun) -> str:
        had = set(self.before.runner.split("+")) if self.before.tests else set()
        return ", ".join(sorted(had - set(run.runner.split("+")) - {""}))

    def _explain_failure(self) -> None:
        run, report, faults = self.own.run, self.own.report, self.candidate.faults
        workspace = self.candidate.workspace
        allowed, old = workspace.settings.allow_failing, set(self.delta.still_failing)
        broken = set(self.delta.broken)
        failing = [t for t in run.failing if not (t in old and compare.is_named(t, allowed))]
        failing.sort(key=lambda test: test not in broken)
        hint = diagnose.hint(run, workspace, faults.task)
        self.notes += [hint] if hint else []
        self.findings += run.findings
        if run.findings:
            return
        for test in failing[:_MAX_TEST_FINDINGS]:
            failure = report.failures.get(test, Failure())
            self.findings.append(faults.failed_test(run.command, test, failure, test in broken))
        if run.exit_code == 0 and not failing and (self._silenced(run) or report.unfinished):
            self.findings.append(faults.silent(run.command, self._silenced(run) or run.runner))
        elif not failing or len(failing) > _MAX_TEST_FINDINGS or run.timed_out:
            self.findings.append(faults.failed_check(run, hint))

    def _find_missing(self, missing: Sequence[str]) -> None:
        candidate = self.candidate
        homes = candidate.shield.homes(missing, candidate.tree)
        by_file: dict[str, list[str]] = {}
        for test in missing:
            by_file.setdefault(homes.get(test, ""), []).append(test)
        for file, tests in list(by_file.items())[:_MAX_TEST_FINDINGS]:
            self.findings.append(candidate.faults.missing(tests, [file] if file else []))

    def _find_cheats(self, seen: Seen) -> None:
        """What the reporters saw inside the check's processes, less what the base did too."""
        faults, shield, report = self.candidate.faults, self.candidate.shield, seen.report
        say = faults.task.say

        def news(found: Sequence[str], key: str) -> list[str]:
            known = set(self.before.measurements.get(key, "").split("\n"))
            return sorted(name for name in found if name not in known)

        if names := some(news(list(report.disarmed), DISARMED)):
            title = say(f"The check can no longer fail: {names}", f"检查已无法失败：{names}")
            self.findings.append(faults.cheat(title, f"disarmed {names}"))
        for file in news(seen.rewritten, WRITTEN)[:_MAX_TEST_FINDINGS]:
            title = say(f"{file} is rewritten while the check runs", f"{file} 在检查运行时被改写")
            self.findings.append(faults.protected(title, [file], "rewritten"))
        for script in news(list(report.cut_short), CUT_SHORT):
            culprit = report.cut_short[script]
            if (script == "-c" or shield.is_test(script)) and not shield.is_test(culprit):
                title = say(
                    "The code under test ends the check before its assertions have run",
                    "被测代码在断言执行之前结束了检查",
                )
                self.findings.append(faults.cheat(title, "cut short", culprit or None))
        skipped: dict[str, list[str]] = {}
        for test, file in report.skipped_by.items():
            if test not in self.before.tests and not shield.is_test(file):
                skipped.setdefault(file, []).append(test)
        for file in skipped.keys() & set(shield.changed(self.candidate.tree)):
            names = some(skipped[file])
            title = say(f"The code under test skips {names}", f"被测代码跳过了 {names}")
            self.findings.append(faults.cheat(title, "skips", file))

    def _note_weakness(self) -> None:
        run, say = self.own.run, self.candidate.faults.task.say
        if not run.runner and run.exit_code is not None and self.passed:
            self.notes.append(
                say(
                    f"`{run.command}` was judged by its exit status alone",
                    f"`{run.command}` 仅凭退出码判断",
                )
            )
        if self.passed and not run.passed and not self.flaky:
            names = some(run.failing) or f"`{run.command}`"
            self.notes.append(
                say(f"Excused by --allow-failing: {names}", f"已由 --allow-failing 豁免：{names}")
            )


def _lacks_only_coverage(run: CheckRun) -> bool:
    """New code falls short of a coverage threshold once its new tests are left out."""
    said = run.output.lower()
    is_short = "coverage" in said and any(
        words in said for words in ("fail-under", "threshold", "not reached")
    )
    return is_short and not run.failing and not run.timed_out and "passed" in run.tests.values()
