"""Transfers trees and files between machines that share only the journal's database."""

import contextlib
import secrets
import stat
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from arena.core.errors import SetupError
from arena.core.events import Stored
from arena.core.record import Event, records
from arena.journal import blobs
from arena.journal.database import Database
from arena.journal.log import Altered
from arena.system.secrets import without_secrets
from arena.workspace.store import Store

# A new worker reads every bundle back to a whole one, so the line must not grow for ever.
_DEEPEST = 50

# The fields of an event that name a tree of its making.
TREE_FIELDS = ("tree", "tree_with_tests")


class TreeTransfer:
    """Sends each tree as a git bundle of what it adds to a tree that was sent before."""

    def __init__(self, database: Database, store: Store) -> None:
        self._database, self._store = database, store
        self._sent: set[str] = set()

    def send_base(self, tree: str) -> None:
        if tree not in self._sent:
            recent = self._database.query(
                "SELECT tree, depth FROM bundles WHERE based > 0 ORDER BY based DESC LIMIT 20"
            )
            known = next((row for row in recent if self._store.has(row[0])), None)
            self.send(tree, known[0] if known and known[1] < _DEEPEST else None)
            self._database.query("UPDATE bundles SET based = ? WHERE tree = ?", time.time(), tree)

    def send(self, tree: str, parent: str | None) -> None:
        """Upload a tree. `parent` is one that has been sent already."""
        if tree not in self._sent and self._bundle_of(tree) is None:
            above = self._bundle_of(parent) if parent else None
            blob = self._pack(tree, parent if above else None)
            self._database.query(
                "INSERT INTO bundles (tree, parent, depth, blob) VALUES (?, ?, ?, ?)"
                " ON CONFLICT DO NOTHING",
                *(tree, parent if above else None, above[1] + 1 if above else 0, blob),
            )
        self._sent.add(tree)

    def fetch(self, tree: str) -> int:
        """Take in only what the store lacks, and say how many bundles that was."""
        wanted: dict[str, tuple[str | None, int, str]] = {}
        lacking: str | None = tree
        while lacking and not self._store.has(lacking):
            if lacking in wanted or (bundle := self._bundle_of(lacking)) is None:
                raise SetupError(
                    f"The tree {lacking[:12]} is neither on this machine nor in the journal",
                    "Go on with the run on the machine that last worked on it",
                )
            wanted[lacking], lacking = bundle, bundle[0]
        for name, (parent, _, blob) in reversed(wanted.items()):
            if parent:
                # The bundle asks for this commit, which comes out the same on every machine.
                self._store.commit(parent)
            with self._store.scratch() as folder:
                blobs.get(self._database, blob, folder / "bundle")
                self._store.git("bundle", "unbundle", str(folder / "bundle"))
            if not self._store.has(name):
                raise Altered(f"The bundle of tree {name[:12]} holds another", "Do not rely on it")
            self._store.keep(name)
        return len(wanted)

    def _bundle_of(self, tree: str) -> tuple[str | None, int, str] | None:
        rows = self._database.query("SELECT parent, depth, blob FROM bundles WHERE tree = ?", tree)
        return rows[0] if rows else None

    def _pack(self, tree: str, parent: str | None) -> str:
        store, ref = self._store, f"refs/arena/{secrets.token_hex(8)}"
        below = store.commit(parent) if parent else None
        store.git("update-ref", ref, store.commit(tree, below))
        try:
            with store.scratch() as folder:
                span = [ref, *([f"^{below}"] if below else [])]
                store.git("bundle", "create", "-q", str(folder / "bundle"), *span)
                return blobs.put(self._database, folder / "bundle")
        finally:
            (store.path / ref).unlink()


class FileTransfer:
    """Uploads the logs and screenshots in a run's folder, as they appear and grow."""

    def __init__(self, database: Database, folder: Path, events: Iterable[Event]) -> None:
        self._database, self._folder = database, folder
        self._stored = _stored(events)
        self._seen: dict[Path, tuple[int, int]] = {}

    def store(self) -> Stored | None:
        """Upload the files that changed since the last call, and return their record."""
        new = {}
        # The files at the top are views of the record, and each machine writes its own.
        for file in sorted(self._folder.glob("*/**/*")):
            # A step beside this one may have removed it.
            with contextlib.suppress(FileNotFoundError):
                status = file.lstat()
                stamp = status.st_mtime_ns, status.st_size
                if stat.S_ISREG(status.st_mode) and self._seen.get(file) != stamp:
                    new[file.relative_to(self._folder).as_posix()] = self._put(file)
                    self._seen[file] = stamp
        new = {path: blob for path, blob in new.items() if self._stored.get(path) != blob}
        self._stored |= new
        return Stored(new) if new else None

    def _put(self, file: Path) -> str:
        """Upload a masked copy: a log may be growing, and may hold a key that an agent printed."""
        text = file.read_bytes().decode(errors="surrogateescape")
        with tempfile.NamedTemporaryFile() as copy:
            copy.write(without_secrets(text).encode(errors="surrogateescape"))
            copy.flush()
            return blobs.put(self._database, Path(copy.name))


def trees_named(events: Iterable[Event]) -> list[str]:
    named = (event.data.get(field) for event in events for field in ("base", *TREE_FIELDS))
    return [tree for tree in dict.fromkeys(named) if tree]


def fetch_files(database: Database, events: Iterable[Event], folder: Path) -> None:
    """Put the logs and screenshots that workers stored into the run's folder."""
    for path, blob in _stored(events).items():
        file = folder / path
        if not file.resolve().is_relative_to(folder.resolve()):
            raise Altered(f"A worker stored {path!r}, outside its run", "Do not rely on it")
        if not blobs.holds(file, blob):
            blobs.get(database, blob, file)


def _stored(events: Iterable[Event]) -> dict[str, str]:
    return {path: blob for one in records(events, Stored) for path, blob in one.files.items()}
