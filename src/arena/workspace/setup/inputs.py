"""Finds what a result of `setup` depends on: the manifests, and every file that it read.

An install reads little else, so it serves many trees. A build reads the source, so it is made
again for each tree that differs there, and is never stale.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from arena.languages.manifests import is_manifest
from arena.languages.paths import is_prose, name_of, suffix_of
from arena.workspace.store import EXECUTABLE, FILE, Entry


def declared(files: Mapping[str, Entry], command: str) -> list[tuple[str, Entry]]:
    """List the manifests and the files that `setup` names. A new one counts, read or not."""
    named = files_named(command)
    return [(p, files[p]) for p in files if p in named or is_manifest(p) or p == ".gitmodules"]


def files_named(command: str) -> set[str]:
    named = {os.path.normpath(word) for word in re.findall(r"[\w./+@-]+", command)}
    return named | ({"Makefile"} if "make" in named else set())


@dataclass(frozen=True)
class Inputs:
    read: tuple[str, ...]
    digest: str

    @classmethod
    def of(cls, files: Mapping[str, Entry], read: Iterable[str]) -> Self:
        paths = tuple(sorted(read))
        return cls(paths, _digest(files, paths))

    def hold_for(self, files: Mapping[str, Entry]) -> bool:
        return _digest(files, self.read) == self.digest


def _digest(files: Mapping[str, Entry], read: tuple[str, ...]) -> str:
    """Hash what was read, and the names near it: a build would have found a new file there."""
    areas = {_area(path) for path in read if not (is_manifest(path) or is_prose(path))}
    near = [path for path in files if _area(path) in areas] if areas else []
    return hashlib.sha256(ascii(([files.get(path) for path in read], near)).encode()).hexdigest()


def _area(path: str) -> str:
    """Give a file's top folder. At the top itself, files of one kind belong together."""
    top, slash, _ = path.partition("/")
    return top + slash if slash else suffix_of(path) or path


class ReadWatch:
    """Learns from their access times which of a checkout's files a command read."""

    def __init__(self, top: Path, files: Mapping[str, Entry]) -> None:
        self._top = top
        self._others = [path for path in files if files[path].mode not in (FILE, EXECUTABLE)]
        self._before = {p: _mark(top / p) for p in files if files[p].mode in (FILE, EXECUTABLE)}
        self._is_recorded = _records_reads(top / ".git/config")
        _spare_git_reading(top / ".git")

    def read(self, products: Iterable[str]) -> list[str]:
        """List the files that were read: all of them, where the disk keeps no access times."""
        if not self._is_recorded:
            return [*self._others, *self._before]
        # A clone shares the blocks of its source, and does not read them.
        made = {size for path in products for size in _names_and_sizes(self._top / path)}
        return self._others + [
            path
            for path, (times, size) in self._before.items()
            if _times(self._top / path) != times or (name_of(path), size) in made
        ]


def _mark(file: Path) -> tuple[tuple[int, int] | None, int]:
    """Set the access time back, since most disks update only one that is older than the file."""
    about = file.lstat()
    os.utime(file, ns=(0, about.st_mtime_ns))
    return _times(file), about.st_size


def _times(file: Path) -> tuple[int, int] | None:
    try:
        about = file.lstat()
    except OSError:
        return None
    # A hard link reads nothing, and changes the second.
    return about.st_atime_ns, about.st_ctime_ns


def _records_reads(sample: Path) -> bool:
    before, _ = _mark(sample)
    sample.read_bytes()
    return _times(sample) != before


def _spare_git_reading(git_dir: Path) -> None:
    """Make git trust its index, or `git describe --dirty` would read every file."""
    with (git_dir / "config").open("a") as config:
        config.write("[core]\ntrustctime = false\n")
    later = (git_dir / "index").stat().st_mtime + 2
    os.utime(git_dir / "index", (later, later))


def _names_and_sizes(path: Path) -> Iterable[tuple[str, int]]:
    below = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    for file in below if path.is_dir() and not path.is_symlink() else [path]:
        if size := file.lstat().st_size:
            yield file.name, size
