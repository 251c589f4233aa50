"""The rows of a table that someone saved as CSV, JSON or JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from arena.core.errors import UsageError

# Where a row stands, for messages, and its cells by column.
Row = tuple[str, dict[str, str]]


def read_rows(text: str, name: str, column: Callable[[str], str | None]) -> list[Row]:
    """`column` gives the known name of a heading, or None. A list in a cell becomes its lines."""
    text = re.sub(r"(?m)^```\w*[ \t]*$", "", text)
    is_json = re.match(r"\s*(\{|\[\s*[{\]])", text)
    rows = []
    for where, pairs in _json(text, name) if is_json else _table(text, name, column):
        cells: dict[str, str] = {}
        for heading, value in pairs:
            known, cell = column(heading), _text(value)
            if known and cell and cells.setdefault(known, cell) != cell:
                raise UsageError(f"{where} gives `{known}` twice", "Keep one")
        rows += [(where, cells)] if cells else []
    return rows


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value)).strip()
    return "" if value is None else str(value).encode(errors="replace").decode().strip()


def _json(text: str, name: str) -> Iterator[tuple[str, list[tuple[str, Any]]]]:
    decoder, at, count = json.JSONDecoder(), 0, 0
    while found := re.compile(r"[^\s,\x1a]").search(text, at):
        line = text.count("\n", 0, found.start()) + 1
        try:
            value, at = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{name} is not valid JSON: {error}", "Mend that line") from None
        for row in value if isinstance(value, list) else [value]:
            count += 1
            where = f"{name}, entry {count}" if isinstance(value, list) else f"{name}, line {line}"
            if not isinstance(row, dict):
                raise UsageError(f"{where} is not an object", "Give one object for each row")
            yield where, list(row.items())


def _table(
    text: str, name: str, column: Callable[[str], str | None]
) -> Iterator[tuple[str, list[tuple[str, Any]]]]:
    """The header is the line with the most known headings, under whichever delimiter."""
    lines = text.replace("\x1a", "").split("\n")

    def known(choice: tuple[int, str]) -> int:
        cells = lines[choice[0]].split(choice[1])
        return len({column(cell.strip(' "')) for cell in cells} - {None})

    choices = [(at, delimiter) for at in range(min(len(lines), 20)) for delimiter in ",;\t|"]
    start, delimiter = max(choices, key=known)
    if not known((start, delimiter)):
        raise UsageError(f"{name} has no header", "Name its columns, as in docs/contest.md")
    body = io.StringIO("\n".join(lines[start:]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    try:
        header = next(reader)
        for cells in reader:
            where = f"{name}, line {start + reader.line_num}"
            if cells == header or (cells and cells[0].startswith("#") and not any(cells[1:])):
                continue
            if any(cell.strip() for cell in cells[len(header) :]):
                raise UsageError(f"{where} has more cells than the header", "Quote that cell")
            yield where, list(zip(header, cells, strict=False))
    except csv.Error as error:
        raise UsageError(f"{name} is not valid CSV: {error}", "Save it again as CSV") from None
