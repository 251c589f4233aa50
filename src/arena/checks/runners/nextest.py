"""Reads what `cargo nextest run` prints. The shim in `cargo.py` saves it."""

import re
from collections.abc import Iterable

from arena.checks.runners.report import Failure, Report
from arena.checks.runners.runner import Output, Runner
from arena.core.evidence import Outcome
from arena.core.text import printable

# The status is right-aligned, which tells its line from a test's own output.
_RESULT = re.compile(
    r"(?=.{12} \[) *(?:TRY \d+ )?([A-Z][A-Z\d+ /-]*?) \[[ \d.]*s?\] (?:\([^)]*\) )?(\S+) +(\S.*)"
)
_SUMMARY = re.compile(r" +Summary \[[ \d.]+s\] \d+(/\d+)? tests? run")
_NOT_FINAL = ("START", "SLOW", "RETRY", "DELAY", "SETUP", "TERMINATING", "TRMNTG")


class Nextest(Runner):
    def read(self, output: Output, report: Report) -> None:
        output.read_reports("nextest", read, report)


def read(lines: Iterable[str], report: Report) -> None:
    report.runners.add("nextest")
    # The last try of a retried test counts.
    results: dict[str, str] = {}
    is_whole = False
    for line in map(printable, lines):
        if summary := _SUMMARY.match(line):
            is_whole = not summary[1]
        elif (result := _RESULT.fullmatch(line)) and not result[1].startswith(_NOT_FINAL):
            results[f"{result[2]}::{result[3]}"] = result[1]
    for test, status in results.items():
        report.add(test, _outcome(status), Failure())
    report.unfinished |= bool(results) and not is_whole


def _outcome(status: str) -> Outcome:
    if status == "SKIP":
        return "skipped"
    return "passed" if status in ("PASS", "LEAK") or status.startswith("FLAKY") else "failed"
