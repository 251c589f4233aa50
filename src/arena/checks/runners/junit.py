"""Reads the JUnit XML files that a check wrote."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from arena.checks.runners.report import Failure, Names, Report
from arena.checks.runners.runner import Output, Runner
from arena.core.evidence import Outcome
from arena.core.text import one_line

_MAX_BYTES = 100_000_000
_PASSED_OVER = (".git", "node_modules", ".venv")


class JUnit(Runner):
    is_fallback = True

    def read(self, output: Output, report: Report) -> None:
        read(map(Path.read_bytes, _written(output)), report)


def _written(output: Output) -> Iterator[Path]:
    """Find the XML files that the check wrote. One that only came with the tree says nothing."""
    for parent, folders, names in os.walk(output.checkout):
        folders[:] = sorted(name for name in folders if name not in _PASSED_OVER)
        for file in (Path(parent, name) for name in sorted(names) if name.endswith(".xml")):
            if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_BYTES:
                continue
            is_new = file.relative_to(output.checkout).as_posix() not in output.committed
            if is_new or file.stat().st_ctime_ns > output.since:
                yield file


def read(documents: Iterable[bytes], report: Report) -> None:
    names = Names()
    for data in documents:
        if b"<testsuite" not in data[:4000].replace(b"\0", b""):
            continue
        report.runners.add("junit")
        try:
            root = ElementTree.fromstring(data.lstrip())
        except (ElementTree.ParseError, ValueError, LookupError):
            report.unfinished = True
            continue
        for suite in root.iter():
            for case in suite.findall("testcase"):
                group = case.get("classname") or suite.get("name")
                name = one_line("::".join(filter(None, [group, case.get("name") or "test"])), 500)
                report.add(names.distinct(name), *_outcome(case))


def _outcome(case: ElementTree.Element) -> tuple[Outcome, Failure | None]:
    for part in case:
        if part.tag in ("failure", "error"):
            return "failed", Failure(one_line(part.get("message") or part.text or ""))
    is_skipped = case.find("skipped") is not None or case.get("status") in ("notrun", "disabled")
    return "skipped" if is_skipped else "passed", None
