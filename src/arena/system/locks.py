"""Locks files between threads and processes. The kernel frees a lock when its holder dies."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from arena.core.errors import Cancelled
from arena.system.waiting import abandoned


@contextmanager
def locked(
    path: Path,
    *,
    shared: bool = False,
    on_wait: Callable[[], None] | None = None,
    cancelled: Callable[[], bool] = abandoned,
) -> Iterator[None]:
    """Wait for the lock and hold it. With `on_wait`, a wait is announced and can be abandoned."""
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    with path.open("a") as file:
        if on_wait is None:
            fcntl.flock(file, mode)
        elif not _acquire(file, mode):
            on_wait()
            while not _acquire(file, mode):
                if cancelled():
                    raise Cancelled
                time.sleep(0.1)
        yield


@contextmanager
def try_lock(path: Path) -> Iterator[bool]:
    """Hold the exclusive lock if it is free, and yield whether it was."""
    with path.open("a") as file:
        yield _acquire(file, fcntl.LOCK_EX)


def is_locked(path: Path) -> bool:
    """Tell whether anyone holds the exclusive lock, without creating the file."""
    try:
        with path.open() as file:
            return not _acquire(file, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _acquire(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
