"""Turns a batch file's rows into tasks, and names any bad row before anything starts."""

import contextlib
import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from arena.batch import columns, formats
from arena.batch.formats import Format
from arena.core.errors import UsageError
from arena.core.task import Task
from arena.core.text import one_line, printable
from arena.engine.materials import attach
from arena.formats.tables import BadRow, RawRow

_MOST_NAMED = 10


@dataclass(frozen=True)
class Row:
    line: int
    # The row's own `id`, or else its place among the rows.
    id: str
    task: Task
    # Settings by their field names.
    flags: dict[str, Any]
    # Stays the same when the file is sorted, added to or saved in another form.
    key: str


@contextlib.contextmanager
def within(source: str, line: int | None = None) -> Iterator[None]:
    """Add the file's name and the line to a `UsageError`."""
    try:
        yield
    except UsageError as error:
        joint = f", line {line}: " if line else ", " if isinstance(error, BadRow) else ": "
        raise UsageError(f"{source}{joint}{error.cause}", error.remedy) from None


def read_rows(
    data: bytes,
    source: str,
    folder: Path,
    form: Format | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> list[Row]:
    """Read the tasks of a batch file. Paths of attached files are relative to `folder`."""
    with within(source):
        records = formats.read(data, source, form, warn)
        if not records:
            raise UsageError("it holds no task", "Write one task a line")
    meaning = cache(columns.meaning)
    rows, bad = [], {}
    for place, record in enumerate(records, 1):
        try:
            with within(source, record.line):
                rows.append(_row(record.line, place, _values(record, meaning), folder))
        except UsageError as error:
            bad[record.line] = error
    if bad:
        raise _first_of(bad)
    names = dict.fromkeys(name for record in records for name, _ in record.cells)
    if unused := [name for name in names if name.strip() and not meaning(name)]:
        warn(f"Columns that are not used: {one_line(', '.join(unused), 300)}.")
    return list(_told_apart(rows))


def _values(record: RawRow, meaning: Callable[[str], str | None]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, cell in record.cells:
        field = meaning(name)
        if field is None or cell is None or not printable(str(cell)).strip():
            continue
        if field in columns.LISTS:
            values[field] = (*values.get(field, ()), *_items(name, cell))
        elif field == "id":
            values.setdefault(field, _text(name, cell))
        elif field == "body" and field in values:
            values[field] += f"\n\n{_text(name, cell)}"
        elif field in values:
            raise UsageError(f"`{name}` gives the {field} a second time", "Keep one of the two")
        else:
            values[field] = _count(name, cell) if field in columns.COUNTS else _text(name, cell)
    return values


def _row(line: int, place: int, values: dict[str, Any], folder: Path) -> Row:
    text = "\n\n".join(values.pop(name) for name in columns.TEXTS if name in values)
    if not text:
        raise UsageError("the row has no task", "Fill in `task`, or remove the row")
    files, name = values.pop("files", ()), values.pop("id", "")
    task = Task.of(text, attach(folder / file for file in files))
    if "tier" in values:
        values["tier"] = values["tier"].lower()
    content = [task.text, [material.text for material in task.materials], sorted(values.items())]
    key = hashlib.sha256(json.dumps(content).encode()).hexdigest()[:24]
    return Row(line, one_line(name) or str(place), task, values, key)


def _text(name: str, cell: object) -> str:
    if isinstance(cell, bool) or not isinstance(cell, str | int | float):
        raise UsageError(f"`{name}` is not text", "Give a string")
    return printable(str(cell)).strip()


def _items(name: str, cell: object) -> list[str]:
    """Read a list. A text is one item, since a command may hold any separator."""
    items = (_text(name, item) for item in (cell if isinstance(cell, list) else [cell]))
    return list(filter(None, items))


def _count(name: str, cell: object) -> int:
    # A spreadsheet may write 3 as 3.0, 3,00 or 3E+00.
    if not (found := re.fullmatch(r"\+?(\d{1,9})([.,]00?)?([Ee]\+?0+)?", _text(name, cell))):
        raise UsageError(f"`{name}` cannot be {one_line(str(cell), 40)!r}", "Give a whole number")
    return int(found[1])


def _told_apart(rows: list[Row]) -> Iterator[Row]:
    """Number the keys, so that the same task given twice is run twice."""
    seen: Counter[str] = Counter()
    for row in rows:
        seen[row.key] += 1
        yield replace(row, key=f"{row.key}/{seen[row.key]}")


def _first_of(bad: dict[int, UsageError]) -> UsageError:
    (_, first), *others = bad.items()
    lines = ", ".join(str(line) for line, _ in others[:_MOST_NAMED])
    more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
    also = f". Also bad: line {lines}{more}" if others else ""
    return UsageError(first.cause, first.remedy + also)
