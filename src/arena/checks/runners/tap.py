"""Reads the Test Anything Protocol out of a check's output."""

import re
from collections.abc import Iterable

from arena.checks.runners.report import Failure, Names, Report
from arena.checks.runners.runner import Output, Runner, read_lines
from arena.core.evidence import Outcome
from arena.core.text import printable

_PLAN = re.compile(r"1\.\.(\d{1,9})\s*(#.*)?")
_POINT = re.compile(r"( *)(not )?ok(?: +(\d+))?(?: +(?:- )?(.*))?")
_DIRECTIVE = re.compile(r"(?<!\\)# *(skip|todo)", re.IGNORECASE)
_REMARK = re.compile(r"(?<!\\)# *time=.*| in \d+m?s$")


class Tap(Runner):
    settings = r"\.taprc.*|\.proverc"
    sections = (("package.json", "tap"),)
    is_fallback = True

    def read(self, output: Output, report: Report) -> None:
        read(read_lines(output.log), report)


def read(lines: Iterable[str], report: Report) -> None:
    """Add the test points, if a plan or a version line shows that the output is TAP."""
    found, names = Report(), Names()
    planned: int | None = None
    count, is_declared = 0, False
    for line in (printable(line).rstrip().removeprefix("\ufeff") for line in lines):
        if plan := _PLAN.fullmatch(line):
            planned = (planned or 0) + int(plan[1])
        elif (point := _POINT.fullmatch(line)) and len(point[1]) % 4 == 0:
            count += not point[1]
            name, outcome = _result(point)
            found.add(names.distinct(name or f"test {point[3] or count}"), outcome, Failure())
        is_declared |= line.startswith("TAP version ")
        found.unfinished |= line.startswith("Bail out!")
    if is_declared or (planned is not None and found.tests):
        report.runners.add("tap")
        report.tests.update(found.tests)
        report.unfinished |= found.unfinished or planned != count


def _result(point: re.Match[str]) -> tuple[str, Outcome]:
    text = point[4] or ""
    if directive := _DIRECTIVE.search(text):
        return text[: directive.start()].strip(), "skipped"
    return _REMARK.sub("", text).strip(), "failed" if point[2] else "passed"
