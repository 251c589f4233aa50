"""Checks that data files parse, and have the shape that was asked for."""

import csv
import io
import json
import re
from dataclasses import dataclass
from typing import Any

from arena.checks.builtin.prose.options import ProseOptions
from arena.checks.builtin.report import Observations
from arena.checks.builtin.structured import STRUCTURED, Malformed, Schema, load

TABLES = (".csv", ".tsv")
LINES = (".jsonl", ".ndjson")
DATA = (*STRUCTURED, *TABLES, *LINES)


@dataclass(frozen=True)
class _Row:
    line: int | None
    value: Any


def judge_data(
    path: str, text: str, check: ProseOptions, schema: Schema | None, report: Observations
) -> None:
    try:
        records = _records(path, text)
    except Malformed as error:
        title = report.say("builtin.does_not_parse", path=path, error=error)
        report.fault(title, "malformed", file=path, line=error.line)
        return
    is_whole = path.lower().endswith(STRUCTURED)
    listed = records[0].value if is_whole else None
    rows = [_Row(None, item) for item in listed] if isinstance(listed, list) else records
    report.measurements[f"{path} rows"] = str(len(rows))
    if len(rows) < (least := check.min_rows or int(bool(check.columns))):
        title = report.say("builtin.rows_least_required", path=path, count=len(rows), least=least)
        report.fault(title, "rows", file=path)
    for column in check.columns:
        if not all(_has(row.value, column) for row in rows):
            title = report.say("builtin.no_column", path=path, column=column)
            report.fault(title, f"column {column}", file=path)
    for record in records:
        for place, why in schema.errors(record.value) if schema else ():
            title = report.say("builtin.breaks_schema", place=place, why=why)
            report.fault(title, f"schema {place} {why}", file=path, line=record.line)


def _has(row: Any, column: str) -> bool:
    return isinstance(row, dict) and column.casefold() in (key.casefold() for key in row)


def _records(path: str, text: str) -> list[_Row]:
    """Split a file into what a schema judges: each row or line, or else the whole."""
    if path.lower().endswith(STRUCTURED):
        return [_Row(None, load(path, text))]
    if path.lower().endswith(TABLES):
        return _table(text)
    records = []
    for line, row in enumerate(text.split("\n"), 1):
        try:
            records += [_Row(line, load("row.json", row))] if row.strip() else []
        except Malformed as error:
            raise Malformed(str(error).partition(": line")[0], line) from None
    return records


def _table(text: str) -> list[_Row]:
    """Parse a table as spreadsheets save it: any usual separator, empty rows, a title above."""
    sample = re.sub(r'"[^"]*"', "", text[:20_000]).split("\n")
    # Of two that are on every line, the comma is the decimal point.
    separator = max("\t;|,", key=lambda mark: sum(mark in row for row in sample))
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise Malformed(str(error), reader.line_num) from None
    rows = [(line, cells) for line, cells in rows if any(cells) and cells[0] != "sep="]
    wide = [n for n, (_, cells) in enumerate(rows[:10]) if sum(map(bool, cells)) > 1]
    # One wide row under a single column is a ragged row, not a header under a title.
    (_, header), *body = rows[wide[0] if len(wide) > 1 else 0 :] or [(1, [])]
    for line, cells in body:
        if any(cells[len(header) :]) or len(cells) < len(_trimmed(header)):
            raise Malformed(f"the row has {len(cells)} cells, and the header {len(header)}", line)
    pairs = ((line, zip(header, cells, strict=False)) for line, cells in body)
    return [
        _Row(line, {name: _typed(cell, separator) for name, cell in row if name})
        for line, row in pairs
    ]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((n + 1 for n, cell in enumerate(cells) if cell), default=0)]


def _typed(cell: str, separator: str) -> object:
    """Convert a cell that is plainly a number, for a schema. `007` and `1,250` stay text."""
    digits = re.sub(r",(?!\d{3}$)", ".", cell) if separator == ";" else cell
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?", digits):
        return json.loads(digits)
    return cell
