"""Reads the Test Anything Protocol out of a check's output."""

import re
from collections.abc import Iterable, Iterator

from arena.checks.runners.report import Failure, Names, Report
from arena.checks.runners.runner import Output, Runner, read_lines
from arena.core.evidence import Outcome
from arena.core.text import printable

_PLAN = re.compile(r"1\.\.(\d{1,9})\s*(#.*)?")
_POINT = re.compile(r"( *)(not )?ok(?: +(\d+))?(?: +(?:- )?(.*))?")
_DIRECTIVE = re.compile(r"(?<!\\)# *(skip|todo)", re.IGNORECASE)
_REMARK = re.compile(r"(?<!\\)# *time=.*| in \d+m?s$")
_BAIL_OUT = re.compile(r"(?i) *bail out!|Bailout called")
# `prove` announces each file, and ends it with a verdict that looks like a test point.
_PROVE_FILE = re.compile(r"(?:\[[\d:]+\] )?(\S+) \.{2,}(?: (.*))?")
_PROVE_OK = re.compile(r"ok( +\d+ ms.*)?")
_PROVE_END = re.compile(r"Result: (PASS|FAIL|NOTESTS)")


class Tap(Runner):
    settings = r"\.taprc.*|\.proverc"
    sections = (("package.json", "tap"),)
    is_fallback = True

    def read(self, output: Output, report: Report) -> None:
        read(read_lines(output.log), report)


def read(lines: Iterable[str], report: Report) -> None:
    """Add the test points, if a plan or a version line shows that the output is TAP."""
    text = [printable(line).rstrip().removeprefix("\ufeff") for line in lines]
    if any(map(_PROVE_END.fullmatch, text)):
        text = list(_without_proves_verdicts(text))
    points: list[tuple[int, str, Outcome]] = []
    planned: int | None = None
    count, is_declared, has_bailed = 0, False, False
    for line in _without_yaml(text):
        if plan := _PLAN.fullmatch(line):
            planned = (planned or 0) + int(plan[1])
        elif (point := _POINT.fullmatch(line)) and len(point[1]) % 4 == 0:
            count += not point[1]
            name, outcome = _result(point)
            _add(points, len(point[1]), name or f"test {point[3] or count}", outcome)
        is_declared |= line.startswith("TAP version ")
        has_bailed |= bool(_BAIL_OUT.match(line))
    if is_declared or (planned is not None and points):
        names = Names()
        report.runners.add("tap")
        for _, name, outcome in points:
            report.add(names.distinct(name), outcome, Failure())
        report.unfinished |= has_bailed or planned != count or "Result: FAIL" in text


def _add(points: list[tuple[int, str, Outcome]], depth: int, name: str, outcome: Outcome) -> None:
    """Add a test point. Its TODO covers the failures of its subtests, which came before it."""
    at = len(points) - 1
    while outcome == "skipped" and at >= 0 and points[at][0] > depth:
        if points[at][2] == "failed":
            points[at] = (*points[at][:2], "skipped")
        at -= 1
    points.append((depth, name, outcome))


def _without_proves_verdicts(lines: Iterable[str]) -> Iterator[str]:
    """Drop the `ok` that follows the last test point that a file planned."""
    planned, count = None, 0
    for line in lines:
        if _PROVE_FILE.fullmatch(line):
            planned, count = None, 0
        elif plan := _PLAN.fullmatch(line):
            planned = int(plan[1])
        elif _PROVE_OK.fullmatch(line) and planned == count:
            continue
        elif (point := _POINT.fullmatch(line)) and not point[1]:
            count += 1
        yield line


def _without_yaml(lines: Iterable[str]) -> Iterator[str]:
    """Drop the blocks of diagnostics, which may quote anything. One ends with its indentation."""
    margin = ""
    for line in lines:
        if margin and (line.startswith(margin) or not line):
            margin = "" if line == f"{margin}..." else margin
        elif line.startswith(" ") and line.lstrip(" ") == "---":
            margin = line.removesuffix("---")
        else:
            margin = ""
            yield line


def _result(point: re.Match[str]) -> tuple[str, Outcome]:
    text = point[4] or ""
    if directive := _DIRECTIVE.search(text):
        return text[: directive.start()].strip(), "skipped"
    return _REMARK.sub("", text).strip(), "failed" if point[2] else "passed"
