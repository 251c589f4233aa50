"""Replaces one of the user's files, and takes that back, without ever discarding a save.

The new version waits at a spare path and is swapped with the user's. What the spare path holds
therefore says how far things got, whenever the process was killed.
"""

import contextlib
import errno
import hashlib
import itertools
import os
import stat
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from arena.workspace.merge import holds_edit, merge_text
from arena.workspace.store import EXECUTABLE, FILE, LINK, Change, Entry, Store
from arena.workspace.swap import between, is_open_for_writing, move, swap

_WRITER_SECONDS = 1.0


class Moved(Exception):
    """The file is no longer the one that the change was worked out for."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path


@dataclass(frozen=True)
class Step:
    """Records one replacement, with both paths from the project's top."""

    path: str
    spare: str
    old: Entry | None
    new: Entry | None


class Replacement:
    def __init__(self, store: Store, step: Step) -> None:
        self._store, self.step = store, step
        self._root = store.project.root
        self._path, self._spare = self._root / step.path, self._root / step.spare

    @classmethod
    def prepare(cls, store: Store, change: Change, data: bytes, spare: Path) -> Self:
        """Write the new version at `spare`, with the permissions that the user's file has."""
        root = store.project.root
        old = _entry(store, root / change.path)
        if (old and old.id) != (change.old and change.old.id):
            raise Moved(change.path)
        if change.new and change.new.mode == LINK:
            spare.symlink_to(os.fsdecode(data))
        elif change.new:
            spare.write_bytes(data)
            like = root / change.path if old and old.mode != LINK else spare
            spare.chmod(_permissions(like, change.new.mode))
        # Read back, since a file system may have no executable bit.
        new = _entry(store, spare)
        return cls(store, Step(change.path, spare.relative_to(root).as_posix(), old, new))

    @property
    def is_placed(self) -> bool:
        return _entry(self._store, self._spare) != self.step.new

    def mend(self) -> list[str]:
        """Complete or reverse a swap by three renames that was cut short."""
        waiting = between(self._spare)
        if os.path.lexists(waiting):
            try:
                move(waiting, self._path if os.path.lexists(self._spare) else self._spare)
            except FileExistsError:
                return [self._keep_beside(waiting)]
        return []

    def place(self) -> None:
        if not self.is_placed:
            if _entry(self._store, self._path) != self.step.old or not self._swap():
                raise Moved(self.step.path)
            self._require_old()

    def confirm(self) -> None:
        """Make sure that nothing was written, or can be, to the file that was taken away."""
        deadline = time.monotonic() + _WRITER_SECONDS
        while is_open_for_writing(self._spare):
            if time.monotonic() > deadline:
                raise Moved(self.step.path)
            time.sleep(0.01)
        self._require_old()

    def holds_change(self) -> bool:
        """Tell whether the file has the new version, or the user's edit of the new version."""
        old, new, now = self.step.old, self.step.new, _entry(self._store, self._path)
        if now in (new, old) or not (now and new):
            return now == new
        before, after = (self._blob(entry) for entry in (old, new))
        return holds_edit(before, after, _bytes(self._path))

    def take_back(self) -> list[str]:
        """Restore the user's file, and list any that the user must look at."""
        if not self.is_placed:
            return []
        if _entry(self._store, self._path) == self.step.new and self._swap():
            if not self.is_placed:
                return []
            # A save came between the look and the swap. It is the newest, so it goes back.
            self._swap()
        is_mixed = self.holds_change()
        if is_mixed and self._unmerge():
            return []
        left = [self.step.path] if is_mixed else []
        displaced = _entry(self._store, self._spare)
        if displaced and (displaced != self.step.old or (is_mixed and not self.step.new)):
            left.append(self._keep_beside(self._spare))
        return left

    def prune(self) -> None:
        """Remove the folders that the file's absence leaves empty."""
        with contextlib.suppress(OSError):
            for parent in self._path.parents:
                if parent in (self._root, Path.cwd()):
                    break
                parent.rmdir()

    def _require_old(self) -> None:
        if _entry(self._store, self._spare) != self.step.old:
            raise Moved(self.step.path)

    def _swap(self) -> bool:
        """Swap the two versions. False if something of the user's is in the way."""
        path = self._path
        if path.parent.resolve() != path.parent:
            return False
        try:
            if path.is_dir() and not path.is_symlink():
                for folder, _, _ in os.walk(path, topdown=False):
                    Path(folder).rmdir()
            path.parent.mkdir(parents=True, exist_ok=True)
            swap(path, self._spare)
        except OSError as error:
            if error.errno in (errno.EEXIST, errno.ENOENT, errno.ENOTDIR, errno.ENOTEMPTY):
                return False
            raise
        return True

    def _unmerge(self) -> bool:
        """Take the change out of a file that the user has edited since, and keep those edits."""
        if not all(p.is_file() and not p.is_symlink() for p in (self._path, self._spare)):
            return False
        mine, other = _bytes(self._path), self._spare.with_suffix(".merged")
        text, clean = merge_text(self._store, self._blob(self.step.new), mine, _bytes(self._spare))
        if not clean:
            return False
        other.write_bytes(text)
        other.chmod(stat.S_IMODE(self._spare.stat().st_mode))
        swap(self._path, other)
        if _bytes(other) == mine:
            return True
        swap(self._path, other)
        return False

    def _keep_beside(self, file: Path) -> str:
        names = (f"{self.step.path}.saved{number or ''}" for number in itertools.count())
        name = next(name for name in names if not os.path.lexists(self._root / name))
        (self._root / name).parent.mkdir(parents=True, exist_ok=True)
        move(file, self._root / name)
        return name

    def _blob(self, entry: Entry | None) -> bytes:
        return next(self._store.blobs([entry.id])) if entry else b""


def _entry(store: Store, path: Path) -> Entry | None:
    """Describe a file as git would. A folder, or what lies beyond a link, is no file."""
    try:
        mode = path.lstat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) or path.parent.resolve() != path.parent:
            return None
        data = _bytes(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    name = hashlib.new(store.project.object_format, b"blob %d\0%b" % (len(data), data)).hexdigest()
    return Entry(LINK if stat.S_ISLNK(mode) else EXECUTABLE if mode & 0o100 else FILE, name)


def _bytes(path: Path) -> bytes:
    if path.is_symlink():
        return os.readlink(os.fsencode(path))  # noqa: PTH115
    return path.read_bytes()


def _permissions(like: Path, wanted: str) -> int:
    """Take git's executable bit, and the rest from `like`."""
    mode = stat.S_IMODE(like.stat().st_mode)
    if (wanted == EXECUTABLE) == bool(mode & 0o100):
        return mode
    return mode | (mode & 0o444) >> 2 if wanted == EXECUTABLE else mode & ~0o111
