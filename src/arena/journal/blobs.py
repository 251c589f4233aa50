"""Stores files in the journal's database, under the hash of their content."""

import hashlib
from pathlib import Path

from arena.journal.database import Database
from arena.journal.log import Altered
from arena.system.files import replacing

# Each part is a transaction of its own, so memory stays flat and events get their turn.
_PART = 4_000_000


def put(database: Database, file: Path) -> str:
    with file.open("rb") as stream:
        name = hashlib.file_digest(stream, "sha256").hexdigest()
        if not database.query("SELECT 1 FROM blobs WHERE hash = ? AND part = 0", name):
            # Part 0 goes last: a blob that has it is whole.
            for part in reversed(range(stream.tell() // _PART + 1)):
                stream.seek(part * _PART)
                database.query(
                    "INSERT INTO blobs (hash, part, data) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                    *(name, part, stream.read(_PART)),
                )
    return name


def holds(file: Path, name: str) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == name


def get(database: Database, name: str, file: Path) -> None:
    """Write a blob to `file`, which appears whole and true to its hash, or not at all."""
    digest, part = hashlib.sha256(), 0
    with replacing(file) as draft, draft.open("wb") as stream:
        asked = "SELECT data FROM blobs WHERE hash = ? AND part = ?"
        while rows := database.query(asked, name, part):
            digest.update(rows[0][0])
            stream.write(rows[0][0])
            part += 1
        if digest.hexdigest() != name:
            raise Altered(
                f"The stored file {name[:12]} is missing or was edited",
                "Restore the database, or run the task again",
            )
