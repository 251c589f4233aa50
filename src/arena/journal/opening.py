"""Opens a project's journal, in its own folder or on Postgres."""

import hashlib
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from arena.core.errors import UsageError, missing_extra
from arena.journal.database import Database, Sqlite
from arena.journal.journal import Journal
from arena.journal.keys import Keys
from arena.settings import Home, Settings

if TYPE_CHECKING:
    from arena.journal.postgres import Postgres


class ProjectFolders(Protocol):
    """Describes what the journal needs of a project."""

    @property
    def root(self) -> Path: ...

    @property
    def state(self) -> Path: ...

    def prepare_state(self) -> None: ...

    def refuse_foreign_state(self) -> None: ...


def open_journal(
    project: ProjectFolders, settings: Settings, home: Home, *, create: bool = True
) -> Journal:
    """Open the journal. Unless `create`, a missing one reads as empty and is not written."""
    if create:
        project.prepare_state()
    else:
        project.refuse_foreign_state()
    keys = Keys(home.keys)
    keys.require_sound()
    if settings.journal_url:
        name = journal_name(project.root, settings)
        return Journal(on_postgres(settings.journal_url, name, create=create), keys)
    return Journal.open(project.state / "journal.db", keys, create=create)


def journal_name(root: Path, settings: Settings) -> str:
    """Name the project's schema, so that projects that share a database stay apart."""
    folder = re.sub(r"[^a-z0-9]+", "_", root.name.lower())[:32]
    return settings.journal_name or f"{folder}_{hashlib.sha256(os.fsencode(root)).hexdigest()[:8]}"


def on_postgres(url: str, name: str, *, create: bool) -> Database:
    database = connect(url, name)
    if not database.exists():
        if not create:
            database.close()
            return Sqlite(None)
        database.create()
    return database


def connect(url: str, name: str) -> "Postgres":
    # The value is never shown: it may hold a password.
    if not (url := url.strip()).startswith(("postgresql://", "postgres://")):
        raise UsageError(
            "`journal_url` is not a Postgres address",
            "Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, or leave it out for SQLite",
        )
    if not re.fullmatch(r"[a-z0-9_]{1,48}", name):
        raise UsageError(
            f"`journal_name` cannot be {name!r}", "Use up to 48 of a-z, 0-9 and the underscore"
        )
    try:
        from arena.journal.postgres import Postgres
    except ImportError:
        raise missing_extra("A journal on Postgres", "fleet") from None
    return Postgres(url, f"arena_{name}")
