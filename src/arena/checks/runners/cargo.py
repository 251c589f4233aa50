"""Reads what `cargo test` prints."""

import re
from collections.abc import Iterable

from arena.checks.runners.report import Failure, Names, Report
from arena.core.evidence import Outcome
from arena.core.text import one_line, printable

_TARGET = re.compile(r" +(?:Running (?:unittests )?(\S+)|Doc-tests \S+)")
_TEST = re.compile(r"test (.+?) \.\.\. ?(.*)")
_PANIC = re.compile(r"thread '(.+?)'(?: \(\d+\))? panicked at ")


class _Target:
    """One test program's output, which counts only once its summary has come."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.tests: dict[str, Outcome] = {}
        self.said: dict[str, str] = {}
        self.has_begun = self.has_ended = False
        self._panicked = ""

    def hear(self, line: str) -> None:
        if self._panicked:
            self.said.setdefault(self._panicked, one_line(line))
        panic = _PANIC.search(line)
        self._panicked = panic[1] if panic else ""
        if re.fullmatch(r"running \d+ tests?", line):
            self.has_begun, self.has_ended = True, False
        elif line.startswith("test result: "):
            self.has_ended = True
        elif test := _TEST.fullmatch(line):
            # Under --nocapture the outcome may be lines away, but failures are listed again.
            name = test[1].removesuffix(" - should panic")
            outcome: Outcome = "skipped" if test[2].startswith("ignored") else "passed"
            self.tests[name] = "failed" if test[2] == "FAILED" else outcome
        elif line.startswith("    ") and line[4:] in self.tests:
            self.tests[line[4:]] = "failed"

    def close(self, names: Names, report: Report) -> None:
        if self.has_begun and not self.has_ended:
            report.add(self.name or "doc-tests", "failed", Failure("It ended before its summary"))
            report.unfinished = True
            return
        for test in sorted(self.tests, key=_by_line):
            # A documentation test is named by its line, which any edit moves.
            name = re.sub(r" ?\(line \d+\)", "", test).replace(" - ", "::doc ", 1)
            name = names.distinct(f"{self.name}::{name}" if self.name else name)
            report.add(name, self.tests[test], Failure(self.said.get(test, "")))


def read(lines: Iterable[str], report: Report) -> None:
    report.runners.add("cargo")
    names, target = Names(), _Target("")
    for line in map(printable, lines):
        if header := _TARGET.match(line):
            target.close(names, report)
            target = _Target(header[1] or "")
        else:
            target.hear(line)
    target.close(names, report)


def _by_line(test: str) -> int:
    line = re.search(r"\(line (\d{1,9})\)", test)
    return int(line[1]) if line else 0
