"""Reusable folders for checkouts, so that a round writes only the files that differ."""

import contextlib
import fcntl
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from arena.settings import Home
from arena.system.files import write_whole


class Pool:
    """It lives outside the project, where the user's own test runner cannot find the copies."""

    def __init__(self, home: Home, root: Path) -> None:
        self._folder = home.checkouts / hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
        if not (self._folder / "project").exists():
            write_whole(self._folder / "project", os.fsencode(root))
            _prune(home.checkouts)

    @contextlib.contextmanager
    def slot(self, purpose: str) -> Iterator[Path]:
        """A folder that no other thread or process holds. The kernel frees it on a crash."""
        for number in itertools.count():
            folder = self._folder / f"{purpose}{number}"
            with folder.with_suffix(".lock").open("w") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                yield folder
                return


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


def _prune(checkouts: Path) -> None:
    """Free the pools of projects that are gone."""
    for marker in checkouts.glob("*/project"):
        with contextlib.suppress(OSError):
            if not (Path(os.fsdecode(marker.read_bytes())) / ".arena").exists():
                remove(marker.parent)
