"""Reads a batch file, whether it is JSON, CSV or one task a line, into raw rows."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Literal

from arena.batch.columns import names_a_task
from arena.core.errors import UsageError
from arena.core.text import printable
from arena.formats.encoding import decode_saved
from arena.formats.tables import BadRow, RawRow, csv_rows, find_header, json_values

Format = Literal["jsonl", "csv", "lines"]

MOST_BYTES = 200_000_000
_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
}
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF-", b"\x1f\x8b", b"{\\rtf")
_FENCED = re.compile(r"(?s)\A(\s*)```\w*(\n.*\n)```\s*\Z")
_BULLET = re.compile(r"(?:[-*•]|\d{1,5}[.)])\s+(?:\[ \]\s+)?")


def read(data: bytes, name: str, form: Format | None = None) -> list[RawRow]:
    if len(data) > MOST_BYTES:
        raise UsageError(f"it is over {MOST_BYTES:,} bytes", "Split it")
    if data.startswith(_NOT_TEXT):
        raise UsageError("it is not plain text", "Save it as CSV, or as text with one task a line")
    # Pasted text brings spaces that no shell splits at, and a chat's answer brings its fence.
    text = _FENCED.sub(r"\1\2", printable(decode_saved(data, "it")).replace("\xa0", " "))
    form = form or _SUFFIXES.get(PurePath(name).suffix.lower()) or _guess(text)
    return list({"jsonl": _json, "csv": _table, "lines": _lines}[form](text))


def _guess(text: str) -> Format:
    if re.match(r'\s*(\[\s*["{\]]|\{\s*")', text):
        return "jsonl"
    first = text.strip().partition("\n")[0]
    header = find_header(first, names_a_task)
    return "csv" if first.lower().startswith("sep=") or (header and header.is_wide) else "lines"


def _lines(text: str) -> Iterator[RawRow]:
    is_first = True
    for number, line in enumerate(text.split("\n"), 1):
        line = line.replace("\ufeff", "").strip()
        # "#12 crashes on start" is a task, and "# later" is not.
        if line and not re.match(r"#+(\s|$)", line):
            bullet = _BULLET.match(line)
            if not (is_first and names_a_task([line])):
                yield RawRow(number, [("task", line[bullet.end() :] if bullet else line)])
            is_first = False


def _json(text: str) -> Iterator[RawRow]:
    for line, value in json_values(text):
        if not isinstance(value, str | tuple):
            raise BadRow(line, "this is neither an object nor a string", 'Write {"task": "..."}')
        yield RawRow(line, [("task", value)] if isinstance(value, str) else value)


def _table(text: str) -> Iterator[RawRow]:
    if header := find_header(text, names_a_task):
        yield from csv_rows(text, header)
    elif text.strip():
        remedy = "Add one, or give --format lines for one task a line"
        raise UsageError("no header row names a `task` column", remedy)
