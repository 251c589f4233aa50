"""Reads the JSON lines that Arena's own reporters write from inside a runner."""

from collections.abc import Iterable

import msgspec

from arena.checks.runners.report import Failure, Names, Report
from arena.core.evidence import Outcome
from arena.core.text import one_line, printable


class _Record(msgspec.Struct):
    begin: str = ""
    end: bool = False
    test: str = ""
    outcome: Outcome = "failed"
    message: str = ""
    file: str | None = None
    line: int | None = None
    chancy: bool = False
    disarmed: str = ""
    cut_short: str = ""
    raised: str = ""
    loaded: tuple[str, ...] = ()
    strayed: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    watched: tuple[str, ...] = ()
    side_effects: tuple[str, ...] = ()
    imported: tuple[str, ...] = ()
    fixtures: tuple[str, ...] = ()


# The fields that a report gathers from all records.
_SETS = ("loaded", "strayed", "left_out", "watched", "side_effects", "imported", "fixtures")


def read(lines: Iterable[str], report: Report) -> None:
    decoder = msgspec.json.Decoder(_Record)
    names, running = Names(), 0
    for line in lines:
        try:
            record = decoder.decode(line)
        except (msgspec.DecodeError, UnicodeError):
            continue
        if record.begin:
            report.runners.add(record.begin)
        running += bool(record.begin) - record.end
        if record.test:
            _add_test(names.distinct(printable(record.test)), record, report)
        if record.disarmed:
            report.disarmed.add(one_line(record.disarmed))
        if record.cut_short:
            report.cut_short[record.cut_short] = record.file or ""
        if record.raised:
            report.raised.add(record.raised)
        for name in _SETS:
            getattr(report, name).update(getattr(record, name))
    report.unfinished |= running > 0


def _add_test(test: str, record: _Record, report: Report) -> None:
    report.add(test, record.outcome, Failure(one_line(record.message), record.file, record.line))
    if record.outcome == "skipped" and record.file:
        report.skipped_by[test] = record.file
    if record.outcome == "skipped" and record.message:
        report.skip_reasons[test] = one_line(record.message)
    if record.chancy:
        report.chancy.add(test)
