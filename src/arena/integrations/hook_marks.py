"""Stores where each session's work began, outside the project, between calls of the hook."""

import contextlib
import hashlib
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from arena.settings import Home
from arena.system.files import write_whole
from arena.system.locks import locked
from arena.workspace.store import Store

_KEPT_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True, kw_only=True)
class Mark:
    # The tree that the work is judged against, and the tree at the start of the turn. Both take
    # in the changes that came from elsewhere.
    base: str
    turn: str
    # `base` without what came from elsewhere during a turn, which may be unfinished.
    origin: str = ""
    # The tree and the commit when the hook was last called, and when that was.
    seen: str = ""
    head: str | None = None
    time: float = 0.0
    project: str = ""
    task: str = ""
    # Whether a turn is under way, and the size of the transcript when it began.
    is_working: bool = False
    transcript_start: int = 0
    # Tool calls that have not ended, each with its file, or None if it may change any.
    calls: dict[str, str | None] = field(default_factory=dict)
    # Whether a process of the session's may have run during this turn.
    ran_command: bool = False
    # The ids of its background tasks, and the trees around a pause in which they were running.
    background: tuple[str, ...] = ()
    paused: tuple[str, str] | None = None
    # The blob that its file tools, or else its commands, last left at each path.
    edited: dict[str, str] = field(default_factory=dict)
    produced: dict[str, str] = field(default_factory=dict)
    # The tree that was judged last, whether it was sent back, and the run if that asked the user.
    judged: str = ""
    is_blocked: bool = False
    asked: str = ""


class Marks:
    def __init__(self, home: Home, store: Store, session: str) -> None:
        self._store, self._folder = store, home.data / "hooks"
        self.project = _digest(str(store.project.root))
        self._file = self._folder / f"{_digest(str(store.project.root), session)}.json"

    def locked(self) -> AbstractContextManager[None]:
        """Lock the project's marks, since hooks of parallel calls and sessions run at once."""
        self._folder.mkdir(parents=True, exist_ok=True)
        return locked(self._folder / f"{self.project}.lock")

    def read(self) -> Mark | None:
        mark = _read(self._file)
        # `git clean -x` takes the store, and the trees with it.
        is_whole = mark and all(map(self._store.has, {mark.base, mark.seen or mark.turn}))
        return mark if is_whole else None

    def others(self, since: float) -> list[Mark]:
        """Read the marks of the project's other sessions that have been active since then."""
        recent = (file for file, changed in self._files() if changed >= since)
        marks = (_read(file) for file in recent if file != self._file)
        return [mark for mark in marks if mark and mark.project == self.project]

    def write(self, mark: Mark) -> None:
        if not self._file.exists():
            for file, changed in self._files():
                if changed < time.time() - _KEPT_SECONDS:
                    file.unlink(missing_ok=True)
        write_whole(self._file, msgspec.json.encode(mark), 0o600)

    def _files(self) -> Iterator[tuple[Path, float]]:
        for file in self._folder.glob("*.json"):
            with contextlib.suppress(FileNotFoundError):
                yield file, file.stat().st_mtime


def _read(file: Path) -> Mark | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Mark)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def _digest(*words: str) -> str:
    return hashlib.sha256("\0".join(words).encode(errors="replace")).hexdigest()[:32]
