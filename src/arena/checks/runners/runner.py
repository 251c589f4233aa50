"""Defines what Arena must know of a test runner. A runner overrides only what applies to it."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from arena.checks.runners.interpreters import Interpreter
from arena.checks.runners.report import Report

_MAX_LINE = 1_000_000


@dataclass(frozen=True)
class Output:
    """Locates what one run of a check left behind."""

    log: Path
    reports: Path
    checkout: Path
    committed: Container[str]
    # The check wrote every file whose ctime is later than this.
    since: int

    def read_reports(
        self, suffix: str, read: Callable[[Iterator[str], Report], None], report: Report
    ) -> None:
        for file in sorted(self.reports.glob(f"*.{suffix}")):
            read(read_lines(file), report)


class Runner(Protocol):
    # For a reporter from `inject/`: where it runs, and a line in that language which loads it.
    interpreter: Interpreter | None = None
    startup: str = ""
    # Pairs of a program and the shell code that runs in its place. See `shims.py`.
    shims: tuple[tuple[str, str], ...] = ()
    # A regular expression for the last parts of the paths of its settings files.
    settings: str = ""
    # Pairs of a file that it shares with the project and a dotted key of its own there.
    sections: tuple[tuple[str, str], ...] = ()
    # A report format, read only when no runner has reported, so that no test counts twice.
    is_fallback: bool = False

    def read(self, output: Output, report: Report) -> None:
        """Add its results. What an injected reporter writes is read by `records.py` instead."""
        return


def read_lines(file: Path) -> Iterator[str]:
    """Read a report's lines, unless the check left a link or a pipe in its place."""
    if file.is_symlink() or not file.is_file():
        return
    with file.open(encoding="utf-8", errors="replace") as text:
        while line := text.readline(_MAX_LINE):
            yield line.rstrip("\r\n")
