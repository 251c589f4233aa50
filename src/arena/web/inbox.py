"""Sorts a project's runs by what they need from the user, and searches them."""

import json
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace

from arena.engine.storage.run_store import RunStore
from arena.journal.views.summary import Summary
from arena.web import runs

ROWS = 30


def _is_undecided(row: Summary) -> bool:
    """A verification is of the user's own files, so it leaves nothing to apply or to drop."""
    return row.command == "run" and not row.applied and row.accepted is None


def _awaits_budget(row: Summary) -> bool:
    return row.reason == "budget" and not row.applied and row.accepted is None


FILTERS: dict[str, Callable[[Summary], bool]] = {
    "needs_user": lambda row: row.state == "needs_user",
    "stopped": lambda row: row.state in ("error", "unfinished") or _awaits_budget(row),
    "ready": lambda row: row.state == "approved" and _is_undecided(row),
    "running": lambda row: row.state == "running",
    "rejected": lambda row: row.state == "rejected" or row.accepted is False,
    "completed": lambda row: row.is_completed,
    "cancelled": lambda row: row.state == "cancelled",
    "all": lambda _: True,
}
# The inbox's groups, most pressing first, and how many runs of each it shows.
_GROUPS = {"needs_user": ROWS, "stopped": 5, "ready": 5, "rejected": 5, "running": 10, "all": 10}


@dataclass(frozen=True)
class Group:
    name: str
    rows: list[Summary]
    total: int


class Inbox:
    """Picks runs from the summary table. Each one that is shown is read from its audited chain."""

    def __init__(self, run_store: RunStore, search: str = "") -> None:
        self._run_store = run_store
        rows = run_store.journal.summaries()
        self.is_empty = not rows
        self._rows = [self._live(row) for row in self._matching(rows, _folded(search).split())]
        self.counts = {name: sum(map(keeps, self._rows)) for name, keeps in FILTERS.items()}

    def groups(self) -> list[Group]:
        members: dict[str, list[Summary]] = {name: [] for name in _GROUPS}
        for row in self._rows:
            name = next(name for name in _GROUPS if FILTERS[name](row))
            members["all" if name == "rejected" and not _is_undecided(row) else name].append(row)
        return [self._group(name, rows, _GROUPS[name]) for name, rows in members.items() if rows]

    def page(self, name: str, before: float | None) -> Group:
        kept = filter(FILTERS[name], self._rows)
        return self._group(name, [row for row in kept if not before or row.started < before], ROWS)

    def _group(self, name: str, rows: list[Summary], most: int) -> Group:
        return Group(name, [runs.audited(self._run_store, row) for row in rows[:most]], len(rows))

    def _live(self, row: Summary) -> Summary:
        is_running = not row.reason and self._run_store.is_running(row.run)
        return replace(row, status="running") if is_running else row

    def _matching(self, rows: list[Summary], words: list[str]) -> list[Summary]:
        if not words:
            return rows
        # A summary holds only the start of a long task.
        started = self._run_store.journal.database.query(
            "SELECT run, data FROM events WHERE seq = 1 AND kind = 'started'"
        )
        tasks = {run: _task_text(data) for run, data in started}

        def matches(row: Summary) -> bool:
            text = _folded(f"{row.run} {row.reason} {row.task} {tasks.get(row.run, '')}")
            return all(word in text for word in words)

        return list(filter(matches, rows))


def _task_text(data: str) -> str:
    try:
        return str(json.loads(data)["task"]["text"])
    except (ValueError, LookupError, TypeError):
        # An altered run is still found by its summary, and is then shown as altered.
        return ""


def _folded(text: str) -> str:
    """Fold case, and the full-width letters that a Chinese keyboard types."""
    return unicodedata.normalize("NFKC", text).casefold()
