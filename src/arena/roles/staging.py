"""Build a folder out of sight, so that it appears whole or not at all."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """An empty folder in `parent`, for one process at a time. What a crash left is cleared."""
    parent.mkdir(parents=True, exist_ok=True)
    folder = parent / ".staging"
    with (parent / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def publish(built: Path, target: Path) -> None:
    """Put `built`, which lies in a staging folder, in the place of `target`."""
    old = built.with_name(".replaced")
    try:
        if target.exists():
            target.rename(old)
        built.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
