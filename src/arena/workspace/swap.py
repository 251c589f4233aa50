"""Swaps two paths without overwriting either, so that a save which comes between is still there."""

import ctypes
import errno
import fcntl
import os
import signal
import sys
from pathlib import Path

_AT_FDCWD = -100
_NO_REPLACE, _EXCHANGE = (4, 2) if sys.platform == "darwin" else (1, 2)
# NFS and some folders shared with a virtual machine know only the plain rename.
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)
_LIBC = ctypes.CDLL(None, use_errno=True)


def swap(path: Path, spare: Path) -> None:
    """Give each name what the other held, which may be nothing."""
    if not os.path.lexists(spare):
        path.rename(spare)
    elif not os.path.lexists(path):
        move(spare, path)
    elif not _rename(spare, path, _EXCHANGE):
        path.rename(between(spare))
        move(spare, path)
        between(spare).rename(spare)


def between(spare: Path) -> Path:
    """Name the place where a file waits during a swap that takes three renames."""
    return spare.with_name(f"{spare.name}.between")


def move(source: Path, target: Path) -> None:
    """Rename, or raise `FileExistsError`."""
    if not _rename(source, target, _NO_REPLACE):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
        source.rename(target)


def is_open_for_writing(path: Path) -> bool:
    """Tell whether a program may yet write to the file. Only Linux can say, by refusing a lease."""
    if sys.platform != "linux" or path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        try:
            # The usual signal for a broken lease would end this process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            # NFS refuses every lease in the same words, so a file of our own is tried too.
            return error.errno == errno.EAGAIN and _grants_leases(path.parent)
    return False


def _grants_leases(folder: Path) -> bool:
    probe = folder / "lease"
    probe.touch()
    try:
        with probe.open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError:
        return False
    finally:
        probe.unlink()
    return True


def _rename(source: Path, target: Path, flag: int) -> bool:
    """Rename with one of the system's flags. False if the file system has no such thing."""
    old, new = os.fsencode(source), os.fsencode(target)
    if hasattr(_LIBC, "renameat2"):
        failed = _LIBC.renameat2(_AT_FDCWD, old, _AT_FDCWD, new, flag)
    elif hasattr(_LIBC, "renamex_np"):
        failed = _LIBC.renamex_np(old, new, flag)
    else:
        return False
    if failed and (number := ctypes.get_errno()) not in _UNSUPPORTED:
        raise OSError(number, os.strerror(number), str(target))
    return not failed
