"""Ends a check that takes too much memory or disk, or starts too many processes.

Control groups are seldom a user's to create, so use is measured as the command runs.
"""

import contextlib
import os
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from arena.core.errors import DiskFull
from arena.core.evidence import Execution
from arena.settings import Settings
from arena.workspace.sandbox.supervise import descendants

MEGABYTE = 1_000_000
_INTERVAL = 0.2
# Each measure takes at most this share of the time.
_SHARE = 0.03
_LEAST_FREE = 50 * MEGABYTE
# A checkout that has gained more than this is not kept for reuse.
_JUNK = 100 * MEGABYTE
# The kernel counts threads, and the limit is on processes.
_THREADS_EACH = 4


def with_hard_limits(argv: list[str], settings: Settings) -> list[str]:
    """Have the kernel stop a flood of processes, which can outrun any measuring."""
    if sys.platform != "linux" or not argv[0].endswith("bash"):
        return argv
    tasks = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
    most = tasks + 1000 + _THREADS_EACH * settings.check_processes
    return [argv[0], "-c", f'ulimit -u {most} 2>/dev/null; exec "$@"', argv[0], *argv]


class LimitWatch:
    """Watches one command. `folders` are where it writes, the first on the checkouts' disk."""

    def __init__(self, settings: Settings, folders: list[Path]) -> None:
        self._settings, self._folders = settings, folders
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        self._memory = settings.check_memory or machine // 2 // MEGABYTE
        self._began = time.time()
        self._free = self._free_now()
        self._next_count = self._next_walk = time.monotonic() + _INTERVAL
        self._in_memory = self._on_disk = 0
        self._is_disk_full = False
        self.excess = ""

    def is_over(self, pid: int) -> bool:
        if (now := time.monotonic()) >= self._next_count:
            began = time.thread_time()
            self._count(descendants(pid))
            self._next_count = now + max(_INTERVAL, (time.thread_time() - began) / _SHARE)
            self._check_disk(is_due=now >= self._next_walk)
        return bool(self.excess) or self._is_disk_full

    @property
    def left_junk(self) -> bool:
        return bool(self.excess) or self._is_disk_full or self._free - self._free_now() > _JUNK

    def judged(self, done: Execution) -> Execution:
        """Fail a command that was over a limit. A full disk is no fault of the candidate's."""
        if not (self.excess or self._is_disk_full):
            self._check_disk(is_due=False)
        if not self.excess and not done.ok and (self._is_disk_full or self._is_disk_low()):
            self._is_disk_full = True
            raise DiskFull("The disk became full during a check")
        if not self.excess:
            return done
        said = f"{done.output}\nArena stopped this command: {self.excess}.\n"
        return replace(done, exit_code=done.exit_code or 137, output=said)

    def _count(self, below: dict[int, int]) -> None:
        if len(below) > (most := self._settings.check_processes):
            self.excess = f"it had more than {most} processes (the setting `check_processes`)"
            return
        self._in_memory = _in_memory_files(list(below)[:4])
        room = self._memory * MEGABYTE - self._in_memory
        # Resident sizes count shared pages once for each process, so they only rule an excess out.
        if sum(below.values()) > room and sum(_share_of(*each) for each in below.items()) > room:
            self.excess = f"it used more than {self._memory} MB (the setting `check_memory`)"

    def _check_disk(self, is_due: bool) -> None:
        most, lost = self._settings.check_disk * MEGABYTE, self._free - self._free_now()
        # Others use the disk too, so its free space only says when to look.
        if is_due or lost + self._in_memory > most:
            began = time.thread_time()
            self._on_disk = sum(sum(_written(str(f), self._began)) for f in self._folders)
            self._next_walk = time.monotonic() + max(1, (time.thread_time() - began) / _SHARE)
        if self._on_disk + self._in_memory > most:
            self.excess = f"it wrote more than {most // MEGABYTE} MB (the setting `check_disk`)"
        self._is_disk_full = self._is_disk_low() and lost > _LEAST_FREE

    def _free_now(self) -> int:
        return shutil.disk_usage(self._folders[0]).free

    def _is_disk_low(self) -> bool:
        # A disk that was nearly full all along has not failed the check unless it filled up.
        return self._free_now() < min(_LEAST_FREE, max(self._free // 10, MEGABYTE))


def _written(folder: str, since: float) -> Iterator[int]:
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                about = os.lstat(f"{parent}/{name}")
                # A file's clock ticks more coarsely than the process's.
                yield about.st_blocks * 512 if about.st_ctime > since - 0.02 else 0


def _share_of(pid: int, resident: int) -> int:
    try:
        words = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
        return int(words[words.index("Pss:") + 1]) * 1024
    except (OSError, ValueError):
        return resident


def _in_memory_files(pids: list[int]) -> int:
    """Measure the sandbox's own /tmp, home and layers, which are held in memory."""
    for pid in reversed(pids):
        with contextlib.suppress(OSError):
            own = _memory_mounts(pid).items()
            outer = _memory_mounts(os.getpid())
            # Layers report the one file system that holds them all.
            return sum({_used(f"/proc/{pid}/root{p}", key) for key, p in own if key not in outer})
    return 0


def _used(path: str, device: bytes) -> int:
    """Count nothing if `path` leads to another disk, as it may while the sandbox is set up."""
    folder = os.open(path, os.O_PATH)
    try:
        found, usage = os.fstat(folder).st_dev, os.fstatvfs(folder)
    finally:
        os.close(folder)
    is_same = device == b"%d:%d" % (os.major(found), os.minor(found))
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize if is_same else 0


def _memory_mounts(pid: int) -> dict[bytes, str]:
    """Map the device of each tmpfs and overlay to a place where it is mounted."""
    rows = (row.split(b" ") for row in Path(f"/proc/{pid}/mountinfo").read_bytes().splitlines())
    return {
        row[2]: os.fsdecode(row[4].decode("unicode_escape").encode("latin-1"))
        for row in rows
        if row[row.index(b"-") + 1] in (b"tmpfs", b"overlay")
    }
