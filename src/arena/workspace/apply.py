"""Applies a candidate to the user's working tree: all of it, or nothing."""

import contextlib
import os
import signal
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from arena.core.errors import ArenaError
from arena.system.files import replacing, write_whole
from arena.system.locks import locked
from arena.workspace.merge import merge
from arena.workspace.snapshot import snapshot
from arena.workspace.store import EXECUTABLE, LINK, SUBMODULE, Change, Store


class Conflict(ArenaError):
    exit_status = 1


@dataclass(frozen=True)
class Landing:
    files: tuple[str, ...]
    # False if the user's own edits since the run make this a tree that no check has seen.
    exact: bool


@dataclass(frozen=True)
class _File:
    data: bytes
    # None for a symbolic link.
    mode: int | None


def apply(store: Store, base: str, tree: str) -> Landing:
    """Change files only: the index, HEAD and the stash stay as they are."""
    with locked(store.path / "apply.lock"):
        current = snapshot(store)
        merged = merge(store, base, current, tree)
        changes = [
            change
            for change in store.changes(current, merged.tree)
            if all(entry.mode != SUBMODULE for entry in (change.old, change.new) if entry)
        ]
        blocked = [*merged.conflicts, *_in_the_way(store.project.root, changes)]
        if blocked:
            raise Conflict(
                f"Nothing was changed: the patch conflicts with your own {', '.join(blocked[:10])}",
                "Set those edits aside and apply again, or run the task again on top of them",
            )
        with _uninterrupted():
            _write_all(store, changes)
        return Landing(tuple(change.path for change in changes), merged.tree == tree)


def _in_the_way(root: Path, changes: list[Change]) -> Iterator[str]:
    """Yield the new paths that an ignored file blocks. The merge cannot see such files."""
    leaving = {root / change.path for change in changes if change.new is None}
    for change in changes:
        if change.old is not None:
            continue
        path = root / change.path
        above = [root / parent for parent in Path(change.path).parents]
        walls = [p for p in above if p.is_symlink() or p.is_file()]
        if not walls and path.is_dir() and not path.is_symlink():
            walls = [p for p in path.rglob("*") if p.is_symlink() or not p.is_dir()]
        elif not walls and os.path.lexists(path):
            walls = [path]
        if set(walls) - leaving:
            yield change.path


def _write_all(store: Store, changes: list[Change]) -> None:
    root = store.project.root
    ordered = sorted(changes, key=lambda change: change.new is not None)
    contents = store.blobs([change.new.id for change in ordered if change.new])
    done: list[tuple[Path, _File | None]] = []
    try:
        for change in ordered:
            path = root / change.path
            before = _read(path) if change.old else None
            after = _File(next(contents), _mode(change.new.mode, before)) if change.new else None
            _put(path, after, root)
            done.append((path, before))
    except BaseException:
        for path, before in reversed(done):
            _put(path, before, root)
        raise


def _read(path: Path) -> _File:
    if path.is_symlink():
        return _File(os.readlink(os.fsencode(path)), None)  # noqa: PTH115
    return _File(path.read_bytes(), stat.S_IMODE(path.stat().st_mode))


def _mode(wanted: str, before: _File | None) -> int | None:
    """Choose a file's mode: git's executable bit, with the rest of the user's permissions."""
    if wanted == LINK:
        return None
    mode = before.mode if before and before.mode is not None else 0o644
    if (wanted == EXECUTABLE) == bool(mode & 0o100):
        return mode
    return mode | (mode & 0o444) >> 2 if wanted == EXECUTABLE else mode & ~0o111


def _put(path: Path, file: _File | None, root: Path) -> None:
    if file is None:
        path.unlink()
        with contextlib.suppress(OSError):
            for parent in path.parents:
                if parent in (root, Path.cwd()):
                    break
                parent.rmdir()
        return
    if path.is_dir() and not path.is_symlink():
        for folder, _, _ in os.walk(path, topdown=False):
            Path(folder).rmdir()
    if file.mode is None:
        with replacing(path) as link:
            link.symlink_to(os.fsdecode(file.data))
    else:
        write_whole(path, file.data, file.mode)


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    held = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, held)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
