"""Reads CSV and JSON tables as people save them, and writes CSV that is safe in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from arena.core.errors import UsageError
from arena.core.text import one_line, printable

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]|(?:#|//)[^\n]*)*")


class RawRow(NamedTuple):
    line: int
    cells: Sequence[tuple[str, object]]


class BadRow(UsageError):
    def __init__(self, line: int, cause: str, remedy: str) -> None:
        super().__init__(f"line {line}: {cause}", remedy)


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]

    @property
    def is_wide(self) -> bool:
        """Tell a header of several short names from a sentence that holds ", title,"."""
        return sum(map(bool, self.names)) > 1 and all(len(n.split()) <= 3 for n in self.names)

    def fits(self, lines: Sequence[str]) -> bool:
        rows = csv.reader(filter(str.strip, lines[self.line :]), delimiter=self.delimiter)
        widths = [len(row) for row in rows]
        return 2 * widths.count(len(self.names)) > len(widths)


def find_header(text: str, score: Callable[[list[str]], int]) -> Header | None:
    """Find the header among the first lines. `score` rates a line's names, 0 for no header."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = text.split("\n")
    headers = []
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        splits = (Header(number, d, _split(line, d)) for d in _DELIMITERS)
        headers.append(max(splits, key=lambda header: (score(header.names), len(header.names))))
    best = max(1, *(score(header.names) for header in headers))
    headers = [header for header in headers if score(header.names) == best]
    if not headers or sum(map(bool, headers[0].names)) > 1:
        return next(iter(headers), None)
    # The word "Tasks" alone is the header of one column, or a title above a table.
    return next((header for header in headers if header.is_wide and header.fits(lines)), headers[0])


def _split(line: str, delimiter: str) -> list[str]:
    return [cell.strip(' "') for cell in next(csv.reader([line], delimiter=delimiter), [])]


def csv_rows(text: str, header: Header) -> Iterator[RawRow]:
    """Yield the rows below a header, without empty ones and repeats of the header."""
    above, delimiter, names = header
    if len(names) == 1:
        # With one column, nobody quotes a comma.
        delimiter = "\x1f"
    # Strict, since a quote that is never closed would swallow the rows after it.
    body = io.StringIO("\n".join(text.split("\n")[above:]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for cells in reader:
            if extra := next((cell for cell in cells[len(names) :] if cell.strip()), None):
                cause = f"{one_line(extra, 40)!r} stands beyond the header's {len(names)} columns"
                raise BadRow(line, cause, f"Put double quotes around a cell with {delimiter!r}")
            if any(map(str.strip, cells)) and [cell.strip("\ufeff ") for cell in cells] != names:
                yield RawRow(line, list(zip(names, cells, strict=False)))
            line = above + reader.line_num + 1
    except csv.Error:
        remedy = 'Quote the whole cell, and write a quote inside it as ""'
        raise BadRow(line, "a quoted cell does not end where its column does", remedy) from None


def json_values(text: str) -> Iterator[tuple[int, object]]:
    """Yield the line and value of each row of JSON. An object is a tuple of pairs."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple, strict=False)
    at, counted, line, is_open = 0, 0, 1, False
    while (gap := _BETWEEN_VALUES.match(text, at)) and (at := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if text[at] == ("]" if is_open else "["):
            at, is_open = at + 1, not is_open
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            said = re.sub(r"( starting)? at$", "", getattr(error, "msg", "it is too large"))
            raise BadRow(line, f"this is not JSON ({said})", "Mend that row") from None
        yield line, value
    if is_open:
        raise BadRow(line, "the array is never closed", "Check that the file is whole")


def to_csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
