"""Reads, lists and audits the chains in a project's journal."""

import secrets
from dataclasses import replace
from pathlib import Path
from typing import Self

from arena.core.errors import SetupError, UsageError
from arena.core.events import Started
from arena.core.record import Event
from arena.journal.chain import FORMAT
from arena.journal.database import Database, Execute, Sqlite
from arena.journal.keys import Keys
from arena.journal.log import Altered, Log, read_links
from arena.journal.views import summary
from arena.journal.views.summary import Summary

_TABLES = (
    "CREATE TABLE IF NOT EXISTS events (run TEXT NOT NULL, seq INTEGER NOT NULL,"
    " time DOUBLE PRECISION NOT NULL, kind TEXT NOT NULL, key TEXT, data TEXT NOT NULL,"
    " hash TEXT NOT NULL, PRIMARY KEY (run, seq))",
    "CREATE TABLE IF NOT EXISTS heads (run TEXT PRIMARY KEY, seq INTEGER NOT NULL,"
    " hash TEXT NOT NULL, signer TEXT NOT NULL, signature TEXT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS runs (run TEXT PRIMARY KEY,"
    " started DOUBLE PRECISION NOT NULL, summary TEXT NOT NULL)",
    "CREATE INDEX IF NOT EXISTS runs_by_time ON runs (started)",
    "CREATE TABLE IF NOT EXISTS spending (batch TEXT NOT NULL, run TEXT NOT NULL,"
    " tokens BIGINT NOT NULL, cost DOUBLE PRECISION NOT NULL, PRIMARY KEY (batch, run))",
    "CREATE TABLE IF NOT EXISTS blobs (hash TEXT NOT NULL, part INTEGER NOT NULL,"
    " data BYTEA NOT NULL, PRIMARY KEY (hash, part))",
    "CREATE TABLE IF NOT EXISTS bundles (tree TEXT PRIMARY KEY, parent TEXT,"
    " depth INTEGER NOT NULL, blob TEXT NOT NULL, based DOUBLE PRECISION)",
    "CREATE INDEX IF NOT EXISTS bundles_by_time ON bundles (based)",
    "CREATE TABLE IF NOT EXISTS format (version INTEGER PRIMARY KEY)",
)


def new_run_id() -> str:
    return secrets.token_hex(6)


class Journal:
    def __init__(self, database: Database, keys: Keys) -> None:
        self.database = database
        self.keys = keys
        self._prepare()

    @classmethod
    def open(cls, file: Path, keys: Keys, *, create: bool = True) -> Self:
        """Open a SQLite journal. Unless `create`, a missing one reads as empty and stays absent."""
        return cls(Sqlite(file if create or file.exists() else None), keys)

    def close(self) -> None:
        self.database.close()

    def log(self, run: str) -> Log:
        """Audit a chain and open it for reading and writing. Raises `Altered`."""
        return Log(self.database, self.keys, run)

    def events(self, run: str) -> list[Event]:
        """Read a run's events without auditing them, to follow its progress."""
        return [link.event() for link in read_links(self.database.query, run)]

    def length(self, chain: str) -> int:
        """Count a chain's events without auditing them, to notice that it has grown."""
        rows = self.database.query("SELECT seq FROM heads WHERE run = ?", chain)
        return int(rows[0][0]) if rows else 0

    def summaries(self, limit: int | None = None, before: float | None = None) -> list[Summary]:
        """List the runs' summaries, newest first."""
        rows = self.database.query(
            "SELECT summary, started FROM runs WHERE started < ? ORDER BY started DESC LIMIT ?",
            *(before or 1e18, limit or 2**62),
        )
        return [replace(summary.parse(text), started=started) for text, started in rows]

    def find(self, name: str) -> str:
        """Find the run that an id, a unique prefix or `last` names."""
        if name == "last":
            rows = self.database.query("SELECT run FROM runs ORDER BY started DESC LIMIT 1")
        else:
            among = "SELECT run FROM runs WHERE run >= ? ORDER BY run LIMIT 2"
            rows = self.database.query(among, name) if name.isascii() and name.isalnum() else []
            rows = [row for row in rows if row[0].startswith(name)]
        if len(rows) > 1:
            raise UsageError(f"More than one run starts with {name!r}", "Give more of its id")
        if not rows:
            raise UsageError(f"There is no run {name!r} in this project", "See `arena list`")
        return str(rows[0][0])

    def chains(self) -> list[str]:
        everywhere = " UNION ".join(f"SELECT run FROM {t}" for t in ("events", "heads", "runs"))
        return [run for (run,) in self.database.query(f"{everywhere} ORDER BY run")]

    def audit(self, run: str) -> str | None:
        """Say what is wrong with a chain, or rebuild its summary and return None."""
        try:
            events = self.log(run).events
        except Altered as error:
            return error.cause
        if not events:
            return f"Run {run} fails its audit: all its events were removed"

        def rebuild(execute: Execute) -> None:
            # Taking the head's lock keeps an older summary from overwriting a writer's newer one.
            unmoved = "UPDATE heads SET seq = seq WHERE run = ? AND seq = ? RETURNING seq"
            if execute(unmoved, run, len(events)):
                summary.store(execute, summary.summarise(events))

        if events[0].kind == Started.EVENT:
            self.database.transaction(rebuild)
        return None

    def _prepare(self) -> None:
        try:
            versions = self.database.query("SELECT version FROM format")
        except SetupError:
            versions = []
        if not versions:
            self.database.transaction(_create_tables)
        elif versions != [(FORMAT,)]:
            raise SetupError(
                f"The journal has format {versions[-1][0]} and this Arena reads format {FORMAT}",
                "Upgrade Arena",
            )


def _create_tables(execute: Execute) -> None:
    for statement in _TABLES:
        execute(statement)
    execute("INSERT INTO format (version) VALUES (?) ON CONFLICT DO NOTHING", FORMAT)
