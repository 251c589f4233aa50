"""Reads a batch file, whether it is JSON, CSV or one task a line, into raw rows."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Literal

from arena.batch.columns import is_column, names_a_task
from arena.batch.lists import read_list
from arena.core.errors import UsageError
from arena.core.text import one_line, printable
from arena.formats.encoding import decode_saved
from arena.formats.tables import BadRow, Header, RawRow, csv_rows, find_header, json_values

Format = Literal["jsonl", "csv", "lines"]

MOST_BYTES = 200_000_000
_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
}
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF-", b"\x1f\x8b", b"{\\rtf")
_FENCED = re.compile(r"(?s)\A(\s*)```\w*(\n.*\n)```\s*\Z")


def read(data: bytes, name: str, form: Format | None, warn: Callable[[str], None]) -> list[RawRow]:
    if len(data) > MOST_BYTES:
        raise UsageError(f"it is over {MOST_BYTES:,} bytes", "Split it")
    if data.startswith(_NOT_TEXT):
        raise UsageError("it is not plain text", "Save it as CSV, or as text with one task a line")
    # Pasted text brings spaces that no shell splits at, and a chat's answer brings its fence.
    text = _FENCED.sub(r"\1\2", printable(decode_saved(data, "it")).replace("\xa0", " "))
    suffix = PurePath(name).suffix.lower()
    form = form or _SUFFIXES.get(suffix) or _guess(text)
    if form == "lines":
        return read_list(text, suffix in (".md", ".markdown"), warn)
    return list(_json(text) if form == "jsonl" else _table(text))


def _guess(text: str) -> Format:
    if re.match(r'\s*(\[\s*(["{]|\]\s*\Z)|\{\s*")', text):
        return "jsonl"
    text = text.strip()
    if text.lower().startswith("sep="):
        return "csv"
    header, lines = _header(text), text.split("\n")
    if not (header and header.is_wide):
        return "lines"
    names, fits = [name for name in header.names if name], header.fits(lines)
    if header.line > 1:
        return "csv" if fits and sum(map(is_column, names)) > 1 else "lines"
    if is_column(names[0]) or header.delimiter in "\t|":
        return "csv"
    # "Update title, description, tags" is a task, although one of its words names a column.
    if fits and f"{header.delimiter} " in lines[0]:
        raise BadRow(
            1,
            f"{one_line(lines[0], 60)!r} may be a task or a table's header",
            "Give --format lines or --format csv",
        )
    return "csv" if fits else "lines"


def _header(text: str) -> Header | None:
    """Find the header, which may stand under a row of group names such as "Details"."""
    header = find_header(text, names_a_task)
    if header is None or len(header.names) == 1:
        return header
    below = find_header("".join(text.split("\n")[header.line : header.line + 1]), names_a_task)
    if below and sum(map(is_column, set(below.names))) > sum(map(is_column, set(header.names))):
        return below._replace(line=header.line + 1)
    return header


def _json(text: str) -> Iterator[RawRow]:
    for line, value in json_values(text):
        if not isinstance(value, str | tuple):
            raise BadRow(line, "this is neither an object nor a string", 'Write {"task": "..."}')
        yield RawRow(line, [("task", value)] if isinstance(value, str) else value)


def _table(text: str) -> Iterator[RawRow]:
    if header := _header(text):
        for row in csv_rows(text, header):
            # A Markdown table has a rule under its header.
            if not all(re.fullmatch(r"\s*(:?-+:?)?\s*", str(cell)) for _, cell in row.cells):
                yield row
    elif text.strip():
        remedy = "Add one, or give --format lines for one task a line"
        raise UsageError("no header row names a `task` column", remedy)
