"""Writes files and folders so that a crash leaves the old one or the new, and removes them."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from arena.system.locks import locked


def write_whole(path: Path, data: bytes, mode: int = 0o644) -> None:
    draft = write_draft(path, data, mode)
    try:
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_draft(path: Path, data: bytes, mode: int) -> Path:
    """Write beside the file, so that one rename puts the whole of it in place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".arena-")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
        draft.chmod(mode)
    except BaseException:
        draft.unlink()
        raise
    return draft


def write_once(path: Path, data: bytes, mode: int) -> None:
    """Create the file, synced to disk, unless it exists. Of two racing writers the first wins."""
    draft = write_draft(path, data, mode)
    try:
        sync(draft)
        with suppress(FileExistsError):
            path.hardlink_to(draft)
    finally:
        draft.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a free name for a file or link, which replaces `path` unless the block raises."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".arena-") as folder:
        yield Path(folder, "draft")
        Path(folder, "draft").replace(path)


def sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """Yield an empty folder in `parent` to one process at a time."""
    parent.mkdir(parents=True, exist_ok=True)
    with locked(parent / ".lock"), scratch_folder(parent / ".staging") as folder:
        yield folder


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """Create `folder` for the block, clearing what a crash left. The caller holds a lock on it."""
    clear = partial(shutil.rmtree, folder, ignore_errors=True)
    clear()
    folder.mkdir()
    # A daemon thread never reaches `finally` when the process exits.
    atexit.register(clear)
    try:
        yield folder
    finally:
        clear()
        atexit.unregister(clear)


def replace_folder(built: Path, target: Path) -> None:
    """Put `built`, which lies in a staging folder, in the place of `target`."""
    old = built.with_name(".replaced")
    try:
        if target.exists():
            target.rename(old)
        built.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)


def remove(path: Path) -> None:
    """Remove whatever is there, also if a command has taken its permissions away."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)
