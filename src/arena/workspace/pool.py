"""Reuses checkout folders, so that a round writes only the files that differ."""

import contextlib
import hashlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from arena.settings import Home
from arena.system.files import remove, write_whole
from arena.system.locks import try_lock


class Pool:
    """Keeps checkouts outside the project, where the user's own test runner cannot find them."""

    def __init__(self, home: Home, root: Path) -> None:
        self.folder = home.checkouts / hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
        if not (self.folder / "project").exists():
            write_whole(self.folder / "project", os.fsencode(root))
            _prune(home.checkouts)

    @contextlib.contextmanager
    def slot(self, purpose: str) -> Iterator[Path]:
        """Yield a folder that no other thread or process holds."""
        for number in itertools.count():
            # Of equal length, so that one slot's path can replace another's even in a program.
            folder = self.folder / f"{purpose:_<5.5}{number:03}"
            with try_lock(folder.with_suffix(".lock")) as is_free:
                if is_free:
                    yield folder
                    return

    def clear(self) -> None:
        """Remove the checkouts that nobody is using."""
        for lock in self.folder.glob("*.lock"):
            with try_lock(lock) as is_free:
                if is_free:
                    remove(lock.with_suffix(""))


def _prune(checkouts: Path) -> None:
    """Free the pools of projects that are gone."""
    for marker in checkouts.glob("*/project"):
        with contextlib.suppress(OSError):
            if not (Path(os.fsdecode(marker.read_bytes())) / ".arena").exists():
                remove(marker.parent)
