"""Reads what CTest prints. `make test` starts it by its full path, so no shim would see it."""

import re
from collections.abc import Iterable

from arena.checks.runners.report import Failure, Names, Report
from arena.checks.runners.runner import Output, Runner, read_lines
from arena.core.evidence import Outcome
from arena.core.text import printable

_RESULT = re.compile(r" *(?:\d+/\d+ +)?Test +#(\d+): (.+?) \.*(?: {3}|\*{3})([A-Z].*?) *[\d.]+ sec")
_SUMMARY = re.compile(r"\d+% tests passed\b.*|No tests were found!!!")


class CTest(Runner):
    settings = r"CTestCustom\.(cmake|ctest)(\.in)?"
    is_fallback = True

    def read(self, output: Output, report: Report) -> None:
        read(read_lines(output.log), report)


def read(lines: Iterable[str], report: Report) -> None:
    names = Names()
    # By the test's number, so that the last try of a repeated test counts.
    results: dict[int, tuple[str, str]] = {}
    has_begun = False
    for line in map(printable, lines):
        has_begun |= line.startswith("Test project ")
        if has_begun and (result := _RESULT.fullmatch(line)):
            results[int(result[1])] = result[2], result[3]
        elif has_begun and _SUMMARY.fullmatch(line):
            report.runners.add("ctest")
            for _, (name, said) in sorted(results.items()):
                report.add(names.distinct(name), _outcome(said), Failure(said))
            results, has_begun = {}, False
    if results:
        report.runners.add("ctest")
        report.unfinished = True


def _outcome(said: str) -> Outcome:
    if said.startswith(("Skipped", "Not Run (Disabled)")):
        return "skipped"
    return "passed" if said == "Passed" else "failed"
