"""JSON Lines, CSV and one task a line, as people save them, read into the same raw records."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Literal, NamedTuple

from arena.batch.columns import names_a_task
from arena.core.errors import UsageError
from arena.core.text import one_line, printable
from arena.formats.encoding import decode

Format = Literal["jsonl", "csv", "lines"]

MOST_BYTES = 200_000_000
_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
}
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF-", b"\x1f\x8b", b"{\\rtf")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20
_FENCED = re.compile(r"(?s)\A(\s*)```\w*(\n.*\n)```\s*\Z")
_BULLET = re.compile(r"(?:[-*•]|\d{1,5}[.)])\s+(?:\[ \]\s+)?")
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]|(?:#|//)[^\n]*)*")


class RawRow(NamedTuple):
    line: int
    cells: Sequence[tuple[str, object]]


class BadRow(UsageError):
    def __init__(self, line: int, cause: str, remedy: str) -> None:
        super().__init__(f"line {line}: {cause}", remedy)


def read(data: bytes, name: str, form: Format | None = None) -> list[RawRow]:
    if len(data) > MOST_BYTES:
        raise UsageError(f"it is over {MOST_BYTES:,} bytes", "Split it")
    text = "\0" if data.startswith(_NOT_TEXT) else decode(data)
    if "\0" in text:
        raise UsageError("it is not plain text", "Save it as CSV, or as text with one task a line")
    # Pasted text brings spaces that no shell splits at, and a chat's answer brings its fence.
    text = _FENCED.sub(r"\1\2", printable(text).replace("\xa0", " "))
    csv.field_size_limit(MOST_BYTES)
    form = form or _SUFFIXES.get(PurePath(name).suffix.lower()) or _guess(text)
    return list({"jsonl": _json, "csv": _table, "lines": _lines}[form](text))


def _guess(text: str) -> Format:
    if re.match(r'\s*(\[\s*["{\]]|\{\s*")', text):
        return "jsonl"
    first = text.strip().partition("\n")[0]
    header = _header(first)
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
    """Values one after another, however they are laid out, or one array of them."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple, strict=False)
    at, counted, line, is_open = 0, 0, 1, False
    while (at := _past_filler(text, at)) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if text[at] == ("]" if is_open else "["):
            at, is_open = at + 1, not is_open
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            said = re.sub(r"( starting)? at$", "", getattr(error, "msg", "it is too large"))
            raise BadRow(line, f"this is not JSON ({said})", "Mend that row") from None
        if not isinstance(value, str | tuple):
            raise BadRow(line, "this is neither an object nor a string", 'Write {"task": "..."}')
        yield RawRow(line, [("task", value)] if isinstance(value, str) else value)
    if is_open:
        raise BadRow(line, "the array is never closed", "Check that the file is whole")


def _past_filler(text: str, at: int) -> int:
    filler = _BETWEEN_VALUES.match(text, at)
    return filler.end() if filler else at


class _Header(NamedTuple):
    delimiter: str
    names: list[str]

    @property
    def is_wide(self) -> bool:
        """A sentence may hold ", title," too, but a header is short names alone."""
        return sum(map(bool, self.names)) > 1 and all(len(n.split()) <= 3 for n in self.names)

    def fits(self, lines: Sequence[str]) -> bool:
        rows = csv.reader(filter(str.strip, lines), delimiter=self.delimiter)
        widths = [len(row) for row in rows]
        return 2 * widths.count(len(self.names)) > len(widths)


def _header(line: str) -> _Header | None:
    splits = [(d, next(csv.reader([line], delimiter=d), [])) for d in _DELIMITERS]
    found = [_Header(d, [cell.strip(' "') for cell in cells]) for d, cells in splits]
    named = (header for header in found if names_a_task(header.names))
    return max(named, key=lambda header: len(header.names), default=None)


def _find_header(lines: Sequence[str]) -> tuple[int, _Header]:
    headers = [(n, h) for n, line in enumerate(lines[:_HEADER_WITHIN], 1) if (h := _header(line))]
    if not headers:
        raise UsageError(
            "no header row names a `task` column",
            "Add one, or give --format lines for one task a line",
        )
    if sum(map(bool, headers[0][1].names)) > 1:
        return headers[0]
    # The word "Tasks" alone is the header of one column, or a title above a table.
    return next(((n, h) for n, h in headers if h.is_wide and h.fits(lines[n:])), headers[0])


def _table(text: str) -> Iterator[RawRow]:
    if not text.strip():
        return
    lines = text.split("\n")
    above, (delimiter, names) = _find_header(lines)
    if len(names) == 1:
        # With one column, nobody quotes a comma.
        delimiter = "\x1f"
    for line, cells in _cells("\n".join(lines[above:]), delimiter, above):
        if extra := next((cell for cell in cells[len(names) :] if cell.strip()), None):
            raise BadRow(
                line,
                f"{one_line(extra, 40)!r} stands beyond the header's {len(names)} columns",
                f"Put double quotes around a cell that holds {delimiter!r}",
            )
        cleaned = [cell.strip("\ufeff ") for cell in cells]
        if any(cell.strip() for cell in cells) and cleaned != names:
            yield RawRow(line, list(zip(names, cells, strict=False)))


def _cells(text: str, delimiter: str, above: int) -> Iterator[tuple[int, list[str]]]:
    # Strict, since a quote that is never closed would swallow the rows after it.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for cells in reader:
            yield line, cells
            line = above + reader.line_num + 1
    except csv.Error:
        raise BadRow(
            line,
            "a quoted cell does not end where its column does",
            'Quote the whole cell, and write a quote inside it as ""',
        ) from None
