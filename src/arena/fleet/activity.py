"""Holds a worker's state: that of one order, and what all of its orders share."""

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from arena.core.errors import ArenaError
from arena.fleet.workflow import Order
from arena.journal.journal import Journal
from arena.journal.keys import Keys
from arena.journal.opening import on_postgres
from arena.settings import Home, Settings
from arena.system.waiting import holding


class UnknownOrder(ArenaError):
    """The order points at nothing that this worker can read."""


@dataclass
class Assignment:
    order: Order
    attempt: int
    cancel: threading.Event = field(default_factory=threading.Event)
    # The work is to go on elsewhere, so its end here is no end of the run.
    is_passed_on: bool = False

    def pass_on(self) -> None:
        self.is_passed_on = True
        self.cancel.set()


@dataclass(frozen=True, kw_only=True)
class WorkerContext:
    name: str
    settings: Settings
    home: Home
    # This process's alone.
    folder: Path
    allow_commands: bool
    notify: Callable[[str], None]
    _locks: weakref.WeakValueDictionary[str, threading.Semaphore] = field(
        default_factory=weakref.WeakValueDictionary
    )
    _guard: threading.Lock = field(default_factory=threading.Lock)

    @contextlib.contextmanager
    def journal(self, order: Order) -> Iterator[Journal]:
        database = on_postgres(self.settings.journal_url or "", order.journal, create=False)
        with contextlib.closing(Journal(database, Keys(self.home.keys))) as journal:
            if not 0 < order.seq <= journal.length(order.chain):
                raise UnknownOrder(
                    "The order is not in this worker's journal",
                    "Give every machine the same database in `journal_url`",
                )
            yield journal

    @contextlib.contextmanager
    def alone(self, name: str, assignment: Assignment) -> Iterator[None]:
        """Let one thread at a time work on each name."""
        with self._guard:
            lock = self._locks.setdefault(name, threading.Semaphore())
        with holding(lock, assignment.cancel.is_set):
            yield
