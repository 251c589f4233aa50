"""Reports cheating seen inside a check's processes, less what the base did too."""

from collections.abc import Iterable, Iterator

from arena.checks.faults import Faults, some
from arena.checks.runners.report import CUT_SHORT, DISARMED, RAISED, WRITTEN, ObservedRun
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.core.evidence import CheckRun
from arena.core.finding import Finding


def find(
    seen: ObservedRun, before: CheckRun, protection: ProtectedFiles, faults: Faults
) -> Iterator[Finding]:
    report, say = seen.report, faults.task.say

    def news(found: Iterable[str], key: str) -> list[str]:
        return sorted(set(found) - set(before.measurements.get(key, "").split("\n")))

    def is_judge(script: str) -> bool:
        # A test may run one of its fixtures, and expect it to fail.
        return script == "-c" or (protection.is_test(script) and "fixture" not in script)

    yield from map(faults.cannot_fail, news(report.disarmed, DISARMED))
    # A check may format a test that the change edited. The base's version judges in a later run.
    unedited = set(seen.rewritten).difference(protection.changed(seen.run.tree))
    for file in news(unedited, WRITTEN):
        title = say("tampering.rewritten_while_check", file=file)
        yield faults.protected(title, [file], "rewritten")
    for script in filter(is_judge, news(report.cut_short, CUT_SHORT)):
        if not protection.is_test(culprit := report.cut_short[script]):
            title = say("tampering.code_under_test")
            yield faults.cheat(title, "cut short", culprit or None)
    for script in filter(is_judge, news(report.raised, RAISED) if seen.run.passed else ()):
        title = say("tampering.failed_failure_hidden", script=script)
        yield faults.cheat(title, f"hidden {script}")
    yield from _skips(seen, before, protection, faults)


def _skips(
    seen: ObservedRun, before: CheckRun, protection: ProtectedFiles, faults: Faults
) -> Iterator[Finding]:
    skipped: dict[str, list[str]] = {}
    for test, file in seen.report.skipped_by.items():
        if before.tests.get(test) != "skipped" and not protection.is_test(file):
            skipped.setdefault(file, []).append(test)
    for file in sorted(skipped.keys() & set(protection.changed(seen.run.tree))):
        names = some(skipped[file])
        title = faults.task.say("tampering.code_under_test_skips", names=names)
        yield faults.cheat(title, f"skips {sorted(skipped[file])}", file)
