"""Keeps the journal on Postgres, with a schema for each project, and reconnects after a restart."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict

from arena.core.errors import SetupError, UsageError
from arena.core.text import one_line
from arena.journal.database import PATIENCE, Execute, Row, Unreachable

T = TypeVar("T")

# Unless the URL says otherwise. A server that vanishes must not hold a thread for ever.
_DEFAULTS = {
    "application_name": "arena",
    "connect_timeout": 10,
    "keepalives_idle": 20,
    "keepalives_interval": 5,
    "tcp_user_timeout": 40_000,
}
# A database in SQL_ASCII would otherwise give back bytes where it was given text.
_ENCODING = {"client_encoding": "utf8"}
# All of it is local to the transaction, so that a pooler may stand in between. A writer that
# freezes in mid-transaction would lock its successor out, so the server ends that session.
_BEGIN = (
    "BEGIN ISOLATION LEVEL {level}; SET LOCAL search_path = {schema};"
    " SET LOCAL extra_float_digits = 3; SET LOCAL idle_in_transaction_session_timeout = {idle}"
)
_IDLE_MILLISECONDS = 10_000
# `IF NOT EXISTS` is not safe from a race, and its loser has only to try again.
_RACES = (
    errors.UniqueViolation,
    errors.DuplicateSchema,
    errors.DuplicateTable,
    errors.DuplicateObject,
    errors.DeadlockDetected,
)
_MOST_RACES = 10


class Postgres:
    """Shares one connection that threads take in turn."""

    def __init__(self, url: str, schema: str, patience: float = PATIENCE) -> None:
        self._options: dict[str, Any] = _DEFAULTS | _parsed(url) | _ENCODING
        self._schema, self._patience = schema, patience
        self._lock = threading.RLock()
        self._is_closed = False
        try:
            self._connection = self._connect()
        except psycopg.Error as error:
            raise self._unreachable(error) from None

    def __str__(self) -> str:
        host, port = self._options.get("host", "localhost"), self._options.get("port", 5432)
        return f"Postgres at {host}:{port}"

    def exists(self) -> bool:
        return bool(self.query("SELECT 1 FROM pg_namespace WHERE nspname = ?", self._schema))

    def create(self) -> None:
        self.query(sql.SQL("CREATE SCHEMA IF NOT EXISTS {}").format(self._name).as_string())

    def query(self, statement: str, *values: object) -> list[Row]:
        return self.transaction(lambda execute: execute(statement, *values))

    def transaction(self, work: Callable[[Execute], T], *, write: bool = True) -> T:
        with self._lock:
            deadline, races = None, 0
            while True:
                try:
                    return self._once(work, write)
                except psycopg.Error as error:
                    if self._connection.closed and not self._is_closed:
                        deadline = deadline or time.monotonic() + self._patience
                        self._reconnect(deadline, error)
                    elif not isinstance(error, _RACES) or (races := races + 1) > _MOST_RACES:
                        raise SetupError(
                            f"The journal in {self} cannot be used: {self._said(error)}",
                            "Check the server's disk, and that this user may create and write",
                        ) from None

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._connection.close()

    @property
    def _name(self) -> sql.Identifier:
        return sql.Identifier(self._schema)

    def _once(self, work: Callable[[Execute], T], write: bool) -> T:
        level = sql.SQL("READ COMMITTED" if write else "REPEATABLE READ READ ONLY")
        begin = sql.SQL(_BEGIN).format(level=level, schema=self._name, idle=_IDLE_MILLISECONDS)
        try:
            self._connection.execute(begin)
            result = work(self._execute)
            self._connection.commit()
        except KeyboardInterrupt:
            # It may have struck in mid-message, and the interruption is still to be recorded.
            self._connection.close()
            raise
        finally:
            if not self._connection.closed:
                self._connection.rollback()
        return result

    def _execute(self, statement: str, *values: object) -> list[Row]:
        marked = statement.replace("%", "%%").replace("?", "%s").encode()
        cursor = self._connection.execute(marked, values, binary=True)
        return cursor.fetchall() if cursor.description else []

    def _connect(self) -> psycopg.Connection[Row]:
        return psycopg.connect(autocommit=True, prepare_threshold=None, **self._options)

    def _reconnect(self, deadline: float, error: psycopg.Error) -> None:
        """Wait for the server to come back, so that a reply that was paid for is not lost."""
        pause = 0.05
        while time.monotonic() < deadline:
            try:
                self._connection = self._connect()
            except psycopg.Error as refusal:
                error = refusal
                time.sleep(pause := min(2 * pause, 2.0))
            else:
                return
        raise self._unreachable(error) from None

    def _unreachable(self, error: psycopg.Error) -> Unreachable:
        return Unreachable(
            f"The journal in {self} cannot be reached: {self._said(error)}",
            "Check that the server runs, and the user and password in `journal_url`",
        )

    def _said(self, error: psycopg.Error) -> str:
        line = str(error).partition("\n")[0].rpartition("failed: ")[2]
        password = str(self._options.get("password") or "")
        return one_line(line.replace(password, "[secret]") if len(password) > 3 else line)


def _parsed(url: str) -> dict[str, Any]:
    try:
        options = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        options = {}
    # A bare @ or / in a password ends up in the host or the port, which messages show.
    if not options or "@" in f"{options.get('host')}{options.get('port')}{options.get('dbname')}":
        raise UsageError(
            "`journal_url` is malformed",
            "Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for @ and %2F for /",
        )
    return options
