"""Reads the task matrix, which gives the team for each kind of task and each phase."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from arena.core.errors import UsageError
from arena.core.task import KINDS
from arena.formats.encoding import decode_saved
from arena.roles.role import Role, Seat
from arena.settings.parsing import parse

PHASES = ("architecture", "prototype", "hardening", "polish")
_SEATS: dict[str, Seat] = {
    "solver": "solver",
    "understudy": "solver",
    "reviewers": "reviewer",
    "specialists": "reviewer",
}


@dataclass(frozen=True)
class MatrixRow:
    """Names one team. In a phase, an empty `solver` or `understudy` falls back to the kind's."""

    solver: str = ""
    understudy: str = ""
    reviewers: tuple[str, ...] = ()
    specialists: tuple[str, ...] = ()


@dataclass(frozen=True)
class Matrix:
    kinds: dict[str, MatrixRow] = field(default_factory=dict)
    phases: dict[str, MatrixRow] = field(default_factory=dict)
    # A specialist listed here joins only a task that mentions one of its words.
    cues: dict[str, tuple[str, ...]] = field(default_factory=dict)


def read_matrix(files: Iterable[tuple[str, bytes]], get: Callable[[str], Role]) -> Matrix:
    """Merge the matrix files. Later files win, field by field."""
    matrix = Matrix()
    for source, data in files:
        _File(source, decode_saved(data, source).replace("\xa0", " "), get).merge_into(matrix)
    return matrix


@dataclass(frozen=True)
class _File:
    source: str
    text: str
    get: Callable[[str], Role]

    def merge_into(self, matrix: Matrix) -> None:
        document = parse(self.text.encode(), self.source)
        tables = self._table(document, (), ("kinds", "phases", "cues"))
        self._merge_rows(tables, "kinds", KINDS, matrix.kinds)
        self._merge_rows(tables, "phases", PHASES, matrix.phases)
        for name, words in self._table(tables.get("cues", {}), ("cues",), None).items():
            place = ("cues", name)
            matrix.cues[self._role(name, "reviewer", place)] = self._list(words, place)

    def _merge_rows(
        self, tables: dict[str, Any], group: str, names: tuple[str, ...], rows: dict[str, MatrixRow]
    ) -> None:
        table = self._table(tables.get(group, {}), (group,), ("all", *names))
        shared = self._fields(table.get("all", {}), (group, "all"))
        for name in names:
            own = self._fields(table.get(name, {}), (group, name))
            rows[name] = replace(rows.get(name, MatrixRow()), **(shared | own))

    def _fields(self, values: object, place: tuple[str, ...]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for key, value in self._table(values, place, _SEATS).items():
            at = (*place, key)
            ids = tuple(self._role(name, _SEATS[key], at) for name in self._list(value, at))
            if _SEATS[key] == "solver" and len(ids) > 1:
                raise self._error(at, f"`{key}` names several roles", "Name one")
            if not ids and place[0] == "kinds" and key in ("solver", "reviewers"):
                raise self._error(at, f"`{key}` is empty", "A team needs a solver and a reviewer")
            fields[key] = "".join(ids) if _SEATS[key] == "solver" else ids
        return fields

    def _role(self, name: str, seat: Seat, place: tuple[str, ...]) -> str:
        try:
            role = self.get(name)
        except UsageError as error:
            if not error.cause.endswith(f"`{name}`"):
                raise
            raise self._error(place, error.cause, error.remedy) from None
        if role.seat != seat and "/" not in role.id:
            raise self._error(place, f"`{name}` is not a {seat}", "See `arena roles list`")
        return role.id

    def _table(
        self, value: object, place: tuple[str, ...], keys: Collection[str] | None
    ) -> dict[str, Any]:
        if not isinstance(value, dict):
            name = ".".join(place)
            raise self._error(place, f"`{name}` is not a table", f"Write [{name}] above its fields")
        for key in value:
            if keys is not None and key not in keys:
                near = difflib.get_close_matches(key, keys, 1)
                remedy = f"Did you mean `{near[0]}`?" if near else f"Choose from {', '.join(keys)}"
                raise self._error((*place, key), f"`{key}` is not known here", remedy)
        return value

    def _list(self, value: object, place: tuple[str, ...]) -> tuple[str, ...]:
        items = re.split("[,，]", value) if isinstance(value, str) else value
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise self._error(place, f"`{place[-1]}` cannot be {value!r}", "Give names in quotes")
        return tuple(filter(None, (item.strip() for item in items)))

    def _error(self, place: tuple[str, ...], cause: str, remedy: str) -> UsageError:
        # tomllib keeps no positions, so each key is looked for after the one before it.
        text, at = re.sub("#.*", "", self.text), 0
        for key in place:
            found = re.compile(rf"(?<![\w-]){re.escape(key)}(?![\w-])").search(text, at)
            at = found.start() if found else at
        line = text.count("\n", 0, at) + 1
        return UsageError(f"{self.source}:{line}: {cause}", remedy)
