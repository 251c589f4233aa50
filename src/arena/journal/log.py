"""Appends to one run's chain of events."""

import threading
import time
from collections.abc import Callable, Sequence

from arena.core.errors import ArenaError
from arena.core.events import Handover, Started
from arena.core.record import Event, R, Record
from arena.journal.chain import UNKNOWN_SIGNER, Head, Link, flaw
from arena.journal.database import Database, Execute
from arena.journal.keys import Keys
from arena.journal.masking import is_masked, is_own, restored, stored_form
from arena.journal.views import summary


class Altered(ArenaError):
    """The journal is not as Arena wrote it."""

    exit_status = 1


class UnknownSigner(Altered):
    """The chain is whole, but its key is another machine's, or one that the user has lost."""


class Superseded(ArenaError):
    """Another writer has extended the chain, so this one's view of it is out of date."""


class Log:
    """Extends a chain from any thread. Across processes, the first to write a position wins."""

    def __init__(self, database: Database, keys: Keys, run: str) -> None:
        self.run = run
        self.events: list[Event] = []
        # Called in order for each new event, after it is stored.
        self.listeners: list[Callable[[Event], None]] = []
        self._database = database
        self._keys = keys
        self._head = Head(run, 0, "")
        self._steps: dict[str, Event] = {}
        # The event being stored, until this object has taken it in.
        self._pending: tuple[Head, Event] | None = None
        self._lock = threading.RLock()
        self.refresh()

    def refresh(self) -> None:
        """Take in what other writers have added. An altered chain is never extended."""
        with self._lock:
            self._recover()
            links, head = self._database.transaction(self._news, write=False)
            if problem := flaw(self._head, links, head, self._keys) or self._false_handover(links):
                kind = UnknownSigner if UNKNOWN_SIGNER in problem else Altered
                raise kind(f"Run {self.run} fails its audit: {problem}", "Do not rely on it")
            self._head = head or self._head
            for link in links:
                self._take(link.event())

    def append(self, record: Record, key: str | None = None) -> Event:
        """Append a record, unless its key is already in the chain."""
        with self._lock:
            self._recover()
            if key in self._steps:
                return self._steps[key]
            is_run = bool(self.events) and self.events[0].kind == Started.EVENT
            if is_run and self._head.signer != self._keys.public:
                self._add(Handover(self._head.signer, self._head.signature), None)
            return self._add(record, key)

    def append_after(self, choose: Callable[[Sequence[Event]], R | None]) -> R | None:
        """Append what `choose` makes of the whole chain, as one step among racing processes."""
        with self._lock:
            while True:
                self.refresh()
                if (record := choose(self.events)) is None:
                    return None
                try:
                    self.append(record)
                except Superseded:
                    continue
                return record

    def recall(self, key: str, shape: type[R]) -> R | None:
        event = self._steps.get(key)
        if event and is_masked(event) and is_own(self.events):
            event = restored(event)
        return event.read(shape) if event else None

    def step(self, key: str, shape: type[R], perform: Callable[[], R]) -> R:
        """Perform a step once: a resumed run gets the recorded result."""
        return self.recall(key, shape) or restored(self.append(perform(), key)).read(shape)

    def is_superseded(self) -> bool:
        """Tell whether another writer has moved on, without taking in what it wrote."""
        with self._lock:
            self._recover()
            beyond = "SELECT 1 FROM heads WHERE run = ? AND seq > ?"
            return bool(self._database.query(beyond, self.run, self._head.seq))

    def _news(self, execute: Execute) -> tuple[list[Link], Head | None]:
        links = read_links(execute, self.run, self._head.seq)
        heads = execute(f"SELECT {', '.join(Head._fields)} FROM heads WHERE run = ?", self.run)
        return links, Head(*heads[0]) if heads else None

    def _false_handover(self, links: Sequence[Link]) -> str | None:
        """Verify each earlier writer's signature on its own part of the chain."""
        earlier: list[Head | Link] = [self._head, *links]
        for link, before in zip(links, earlier, strict=False):
            if link.kind == Handover.EVENT:
                left = link.event().read(Handover)
                head = Head(self.run, before.seq, before.hash, left.signer, left.signature)
                if problem := flaw(head, (), head, self._keys):
                    return f"up to event {before.seq}, {problem}"
        return None

    def _add(self, record: Record, key: str | None) -> Event:
        data = stored_form(record)
        link = Link(self.run, self._head.seq + 1, time.time(), record.EVENT, key, data)
        link = link._replace(hash=link.digest(self._head.hash))
        head, event = Head(self.run, link.seq, link.hash).signed(self._keys), link.event()
        self._pending = (head, event)
        self._database.transaction(lambda execute: self._store(execute, link, head, event))
        self._head = head
        self._take(event)
        self._pending = None
        return event

    def _recover(self) -> None:
        """Take in an event of our own that was stored just before Ctrl-C struck."""
        if self._pending is None:
            return
        head, event = self._pending
        asked = "SELECT hash FROM events WHERE run = ? AND seq = ?"
        if len(self.events) >= event.seq:
            self._pending = None
            return
        is_stored = self._database.query(asked, self.run, head.seq) == [(head.hash,)]
        self._pending = None
        if is_stored:
            self._head = head
            self._take(event)

    def _store(self, execute: Execute, link: Link, head: Head, event: Event) -> None:
        added = execute(
            "INSERT INTO events (run, seq, time, kind, key, data, hash)"
            " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING seq",
            *link,
        )
        if not added:
            # The connection may have broken between our own commit and the news of it.
            there = execute("SELECT hash FROM events WHERE run = ? AND seq = ?", *link[:2])
            if there == [(link.hash,)]:
                return
            raise Superseded(f"Another process has taken over run {self.run}")
        execute(
            "INSERT INTO heads (run, seq, hash, signer, signature) VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT (run) DO UPDATE SET seq = excluded.seq, hash = excluded.hash,"
            " signer = excluded.signer, signature = excluded.signature",
            *head,
        )
        summary.update(execute, self.events, event)
        if event.kind == Started.EVENT:
            # A run is listed after those begun before it, even if the clock has stepped back.
            latest = execute("SELECT MAX(started) FROM runs WHERE run <> ?", self.run)[0][0]
            if latest is not None and latest >= event.time:
                execute("UPDATE runs SET started = ? WHERE run = ?", latest + 0.001, self.run)

    def _take(self, event: Event) -> None:
        self.events.append(event)
        if event.key is not None:
            self._steps[event.key] = event
        for listener in self.listeners:
            listener(event)


def read_links(execute: Execute, run: str, after: int = 0) -> list[Link]:
    columns = ", ".join(Link._fields)
    beyond = f" AND seq > {after:d}" if after else ""
    rows = execute(f"SELECT {columns} FROM events WHERE run = ?{beyond} ORDER BY seq", run)
    return [Link(*row) for row in rows]
