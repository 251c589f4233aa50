"""Keeps a checkout's copy of a folder equal to its source, where no layer can be mounted."""

import mmap
import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

from arena.system.files import remove


@dataclass(frozen=True)
class Copier:
    """Copies what is missing or was touched, and puts the path `new` wherever `old` is written.

    The two are of equal length, so that this holds for programs and caches as it does for text.
    """

    old: bytes
    new: bytes
    # When the copy was last made equal. No command can set a file's change time back.
    synced_ns: int
    # The inode of each folder of the copy, since moving a folder touches none of its files.
    folders: dict[str, int]

    def sync(self, source: Path, target: Path) -> None:
        wanted = source.lstat()
        if not self._is_intact(wanted, target):
            remove(target)
            self._create(source, wanted, target)
        if stat.S_ISDIR(wanted.st_mode):
            target.chmod(wanted.st_mode | stat.S_IRWXU)
            self.folders[str(target)] = target.stat().st_ino
            names = {path.name for path in source.iterdir()}
            for path in [path for path in target.iterdir() if path.name not in names]:
                remove(path)
            for name in names:
                self.sync(source / name, target / name)

    def _is_intact(self, wanted: os.stat_result, target: Path) -> bool:
        try:
            found = target.lstat()
        except FileNotFoundError:
            return False
        if stat.S_ISDIR(wanted.st_mode):
            return stat.S_ISDIR(found.st_mode) and found.st_ino == self.folders.get(str(target))
        return found.st_ctime_ns < self.synced_ns and found.st_mode == wanted.st_mode

    def _create(self, source: Path, about: os.stat_result, target: Path) -> None:
        if stat.S_ISDIR(about.st_mode):
            target.mkdir()
            return
        if stat.S_ISLNK(about.st_mode):
            leads_to = os.fsencode(source.readlink()).replace(self.old, self.new)
            target.symlink_to(os.fsdecode(leads_to))
        elif stat.S_ISREG(about.st_mode):
            shutil.copyfile(source, target)
            if about.st_size and self.old != self.new:
                self._relocate(target)
            target.chmod(about.st_mode)
        else:
            return
        os.utime(target, ns=(about.st_atime_ns, about.st_mtime_ns), follow_symlinks=False)

    def _relocate(self, file: Path) -> None:
        with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as data:
            at = data.find(self.old, 0)
            while at >= 0:
                data[at : at + len(self.old)] = self.new
                at = data.find(self.old, at + len(self.old))
