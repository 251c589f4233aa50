"""Stores where an agent's work began, outside the project, between calls of the hook."""

import contextlib
import hashlib
import time
from dataclasses import dataclass

import msgspec

from arena.settings import Home
from arena.system.files import write_whole
from arena.workspace.store import Store

_KEPT_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True, kw_only=True)
class Mark:
    # The tree that the work is judged against, and the tree at the latest prompt.
    base: str
    turn: str
    # The commit that was checked out when the hook was last called.
    head: str | None = None
    task: str = ""
    # Whether there may be work on `base` that has not been approved.
    is_open: bool = False


class Marks:
    def __init__(self, home: Home, store: Store, session: str) -> None:
        self._store = store
        key = f"{store.project.root}\0{session}".encode(errors="replace")
        self._file = home.data / "hooks" / f"{hashlib.sha256(key).hexdigest()[:32]}.json"

    def read(self) -> Mark | None:
        try:
            mark = msgspec.json.decode(self._file.read_bytes(), type=Mark)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        # `git clean -x` takes the store, and the base with it.
        return mark if self._store.has(mark.base) else None

    def write(self, mark: Mark) -> None:
        if not self._file.exists():
            self._forget_old()
        write_whole(self._file, msgspec.json.encode(mark), 0o600)

    def _forget_old(self) -> None:
        for file in self._file.parent.glob("*.json"):
            with contextlib.suppress(FileNotFoundError):
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()
