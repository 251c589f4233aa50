"""Reads the rows of an answer key that was saved as CSV, JSON or JSON Lines."""

import re
from collections.abc import Callable, Iterator

from arena.core.errors import UsageError
from arena.formats.tables import BadRow, RawRow, csv_rows, find_header, json_values

# Gives the known name of a heading, or None.
Column = Callable[[str], str | None]


def read_rows(text: str, name: str, column: Column) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield where each row stands, for messages, and its cells by column."""
    try:
        for line, pairs in _raw_rows(re.sub(r"(?m)^```\w*[ \t]*$|\x1a", "", text), name, column):
            cells: dict[str, str] = {}
            for heading, value in pairs:
                known, cell = column(heading), _text(value)
                if known and cell and cells.setdefault(known, cell) != cell:
                    raise BadRow(line, f"it gives `{known}` twice", "Keep one")
            if cells:
                yield f"{name}, line {line}", cells
    except BadRow as error:
        raise UsageError(f"{name}, {error.cause}", error.remedy) from None


def _raw_rows(text: str, name: str, column: Column) -> Iterator[RawRow]:
    if re.match(r"\s*(\{|\[\s*[{\]])", text):
        for line, value in json_values(text):
            if not isinstance(value, tuple):
                raise BadRow(line, "this is not an object", "Give one object for each row")
            yield RawRow(line, value)
    elif header := find_header(text, lambda names: len(set(map(column, names)) - {None})):
        for row in csv_rows(text, header):
            first, *others = (str(cell) for _, cell in row.cells)
            if any(others) or not first.startswith("#"):
                yield row
    else:
        raise UsageError(f"{name} has no header", "Name its columns, as in docs/contest.md")


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value)).strip()
    return "" if value is None else str(value).encode(errors="replace").decode().strip()
