"""Changes the user's files and branch as one step, which the next command completes after a kill.

Every new version is written first, then the plan, and only then is anything of the user's touched.
"""

import contextlib
import itertools
import json
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from arena.core.codec import dump, load
from arena.core.errors import ArenaError, SetupError
from arena.core.events import Applied
from arena.system.files import remove, write_whole
from arena.system.locks import locked
from arena.workspace import refs
from arena.workspace.project import Project
from arena.workspace.refs import RefUpdate
from arena.workspace.replacement import Moved, Replacement, Step
from arena.workspace.store import Change, Store

_SPARES = ".arena-apply"
# Stores the records, by run. It may be called again with the same ones.
Recorder = Callable[[dict[str, Applied]], None]


class Conflict(ArenaError):
    exit_status = 1


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    update: RefUpdate | None
    records: dict[str, Applied]
    # Files that were outside a sparse cone, and whose absence git must now notice.
    unhidden: tuple[str, ...] = ()


def carry_out(
    store: Store,
    changes: Sequence[Change],
    update: RefUpdate | None,
    records: dict[str, Applied],
    record: Recorder,
) -> None:
    """Make all the changes or none. Raises `Moved` if the user saved one of the files meanwhile."""
    with locked(_lock(store.project)), _uninterrupted():
        transaction = _Transaction(store)
        transaction.recover(record)
        try:
            transaction.prepare(changes, update, records)
            transaction.forward()
        except BaseException as error:
            if left := transaction.back():
                raise Conflict(f"Nothing was applied. {_look_at(left)}") from error
            raise
        transaction.finish(record)


def recover(project: Project, record: Recorder) -> str:
    """Finish or undo what a killed command left, and say which. Waits for one that is at work."""
    if not _folder(project).exists():
        return ""
    with locked(_lock(project)), _uninterrupted():
        return _Transaction(Store(project)).recover(record)


@contextlib.contextmanager
def settled(store: Store) -> Iterator[None]:
    """Hold the user's files free of any half-made change, to read them."""
    while True:
        with locked(_lock(store.project), shared=True):
            if not _Transaction(store).is_open:
                yield
                return
        with locked(_lock(store.project)), _uninterrupted():
            _Transaction(store).settle()


class _Transaction:
    """Works under the lock. Beside the plan, an empty file marks each point of no return."""

    def __init__(self, store: Store) -> None:
        self._store, self._root = store, store.project.root
        self._folder = _folder(store.project)
        self._plan = Plan((), None, {})

    @property
    def is_open(self) -> bool:
        return self._has("plan.json") and not self._has("done")

    def prepare(
        self, changes: Sequence[Change], update: RefUpdate | None, records: dict[str, Applied]
    ) -> None:
        self._folder.mkdir()
        # A removed file may make room for a folder of its name, and the other way round.
        ordered = sorted(changes, key=lambda change: change.new is not None)
        contents = self._store.blobs([change.new.id for change in ordered if change.new])
        steps = []
        for number, change in enumerate(ordered):
            spare = self._spare_folder(change.path) / str(number)
            data = next(contents) if change.new else b""
            steps.append(Replacement.prepare(self._store, change, data, spare).step)
        unhidden = tuple(change.path for change in changes if not (change.old or change.new))
        self._plan = Plan(tuple(s for s in steps if s.old != s.new), update, records, unhidden)
        write_whole(self._folder / "plan.json", json.dumps(dump(self._plan)).encode())

    def forward(self) -> None:
        files = self._files()
        for file in files:
            file.place()
        for file in files:
            file.confirm()
        refs.unhide(self._store.project, self._plan.unhidden)
        if update := self._plan.update:
            self._mark("committing")
            refs.advance(self._store.project, update)
        self._mark("done")

    def back(self) -> list[str]:
        """Take back what was done, and list the files that the user must look at."""
        left: list[str] = []
        if self._has("plan.json"):
            self._mark("undoing")
            if self._plan.update and self._has("committing"):
                refs.retreat(self._store.project, self._plan.update)
            for file in reversed(self._files()):
                left += file.mend() + file.take_back()
                if file.step.old is None:
                    file.prune()
        self._clear()
        return left

    def finish(self, record: Recorder) -> None:
        for file in self._files():
            if file.step.new is None:
                file.prune()
        record(self._plan.records)
        self._clear()

    def settle(self) -> str:
        """Bring the files to one side or the other, and say which."""
        if not self._has("plan.json"):
            self._clear()
            return ""
        self._read_plan()
        update, left = self._plan.update, []
        if update and self._has("committing") and refs.has_moved(self._store.project, update):
            self._mark("done")
        if self.is_open and not self._has("undoing"):
            left = [name for file in self._files() for name in file.mend()]
            # The user may have thrown the first half away, and then does not want the second.
            if all(file.holds_change() for file in self._files() if file.is_placed):
                with contextlib.suppress(Moved, ArenaError, OSError):
                    self.forward()
        is_done = self._has("done")
        left += [] if is_done else self.back()
        said = f"An interrupted apply was {'finished' if is_done else 'undone'}."
        return f"{said} {_look_at(left)}" if left else said

    def recover(self, record: Recorder) -> str:
        said = self.settle()
        if self._has("done"):
            self.finish(record)
        return said

    def _read_plan(self) -> None:
        file = self._folder / "plan.json"
        try:
            self._plan = load(json.loads(file.read_bytes()), Plan)
            for step in self._plan.steps:
                for path in map(PurePosixPath, (step.path, step.spare)):
                    if path.is_absolute() or {"..", ".git"} & set(path.parts):
                        raise ValueError(path)
        except ValueError:
            raise SetupError(
                f"{file} is damaged, so an interrupted apply cannot be finished",
                "Check `git status`, then move that folder away: it holds the replaced files",
            ) from None

    def _spare_folder(self, path: str) -> Path:
        """Find a folder on the file's own file system, since a rename cannot leave it."""
        below = [self._root / parent for parent in reversed(PurePosixPath(path).parents[:-1])]
        real = itertools.takewhile(lambda p: p.is_dir() and not p.is_symlink(), below)
        mounts = [folder for folder in real if folder.is_mount()]
        if not mounts:
            return self._folder
        if not (spares := mounts[-1] / _SPARES).exists():
            (self._folder / f"mount-{len(list(self._folder.glob('mount-*')))}").symlink_to(spares)
            write_whole(spares / ".gitignore", b"*\n")
        return spares

    def _files(self) -> list[Replacement]:
        return [Replacement(self._store, step) for step in self._plan.steps]

    def _has(self, name: str) -> bool:
        return (self._folder / name).exists()

    def _mark(self, name: str) -> None:
        (self._folder / name).touch()

    def _clear(self) -> None:
        # The plan goes first: with its spare files gone, it would be misread as carried out.
        (self._folder / "plan.json").unlink(missing_ok=True)
        for spares in map(Path.readlink, self._folder.glob("mount-*")):
            if spares.name == _SPARES:
                remove(spares)
        remove(self._folder)


def _folder(project: Project) -> Path:
    return project.state / "applying"


def _lock(project: Project) -> Path:
    return project.state / "files.lock"


def _look_at(paths: Sequence[str]) -> str:
    return f"Your edits are kept, but could not be told from the patch: see {', '.join(paths)}."


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    held = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, held)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
