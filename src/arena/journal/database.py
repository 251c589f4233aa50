"""Defines the database interface that the journal needs, and implements it on SQLite."""

import contextlib
import os
import re
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol, TypeVar

from arena.core.errors import DiskFull, SetupError

Row = tuple[Any, ...]
# Takes a statement with `?` marks, then their values.
Execute = Callable[..., list[Row]]

T = TypeVar("T")

# Seconds to wait for a lock, or for a server to come back.
PATIENCE = 120.0
_LEAST_ROOM = 65_536
MOUNTS = Path("/proc/self/mounts")
_LOCAL_FILE_SYSTEMS = re.compile(r"ext[234]|xfs|btrfs|bcachefs|zfs|f2fs|tmpfs|overlay")


class Unreachable(SetupError):
    """The database's server does not answer."""


class Database(Protocol):
    def query(self, statement: str, *values: object) -> list[Row]: ...

    def transaction(self, work: Callable[[Execute], T], *, write: bool = True) -> T:
        """Run `work` atomically. A reading transaction sees one consistent state.

        After a lost connection `work` is done again, although it may have been committed.
        """

    def close(self) -> None: ...


class Sqlite:
    """Shares one connection that threads take in turn. Processes wait on SQLite's own lock."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = threading.RLock()
        with self._explained():
            self._connection = sqlite3.connect(
                path or ":memory:", PATIENCE, isolation_level=None, check_same_thread=False
            )
            self._set_mode("WAL" if path and _is_local(path) else "DELETE")

    def query(self, statement: str, *values: object) -> list[Row]:
        with self._lock, self._explained():
            return self._connection.execute(statement, values).fetchall()

    def transaction(self, work: Callable[[Execute], T], *, write: bool = True) -> T:
        with self._lock:
            try:
                self.query("BEGIN IMMEDIATE" if write else "BEGIN")
                result = work(self.query)
                self.query("COMMIT")
                return result
            finally:
                if self._connection.in_transaction:
                    self._connection.rollback()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _set_mode(self, mode: str) -> None:
        # SQLite does not wait when two processes change a new file's mode at once.
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                self._connection.execute(f"PRAGMA journal_mode = {mode}")
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
            else:
                return

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            # With no room for its shared memory, SQLite reports only an I/O error.
            is_full = self._path and shutil.disk_usage(self._path.parent).free < _LEAST_ROOM
            if is_full or "full" in str(error):
                raise DiskFull from None
            raise SetupError(
                f"The journal {self._path} cannot be used: {error}",
                "Check the disk and its rights, or move the file away for a clean start",
            ) from None


def _is_local(path: Path) -> bool:
    """Tell whether WAL mode is safe. It needs shared memory, which NFS and its like lack."""
    try:
        rows = [line.split() for line in MOUNTS.read_bytes().splitlines()]
    except OSError:
        return False
    # The table writes a space in a path as \040, and a later mount covers an earlier one.
    kinds = {re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), r[1]): r[2] for r in rows}
    places = map(os.fsencode, path.resolve().parents)
    kind = next((kinds[place] for place in places if place in kinds), b"")
    return _LOCAL_FILE_SYSTEMS.fullmatch(os.fsdecode(kind)) is not None
