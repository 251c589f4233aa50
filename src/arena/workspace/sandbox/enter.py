"""Runs as process 1 of an `unshare` sandbox: builds the root, drops all rights, runs the command.

It is run as a script by `python -I -S`, so it imports the standard library alone, and
not pathlib, which would slow the start of every sandboxed command.
"""

import _thread
import ctypes
import fcntl
import json
import os
import signal
import socket
import struct
import sys
from typing import Any

_READ_ONLY, _NO_SUID, _NO_DEV, _REMOUNT, _BIND, _RECURSIVE = 1, 2, 4, 32, 4096, 16384
_DETACH, _NEW_USER = 2, 0x10000000
_SET_DUMPABLE, _DROP_BOUND, _NO_NEW_PRIVILEGES = 4, 24, 38
_SET_INTERFACE_FLAGS, _UP_AND_RUNNING = 0x8914, 0x41
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_OLD, _NEW = "/old", "/new"


def call(name: str, *arguments: str | bytes | int | None) -> None:
    values = [os.fsencode(a) if isinstance(a, str) else a for a in arguments]
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*values) < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}{arguments[:2]}: {os.strerror(number)}")


def mount(source: str, target: str, kind: str | None, flags: int, data: str | None = None) -> None:
    call("mount", source, target, kind, flags, data)


def make_point(target: str, is_folder: bool) -> None:
    if not os.path.lexists(target):
        os.makedirs(target if is_folder else os.path.dirname(target), exist_ok=True)
        if not is_folder:
            os.close(os.open(target, os.O_CREAT, 0o600))


def bind(source: str, target: str) -> None:
    make_point(target, os.path.isdir(source))
    mount(source, target, None, _BIND | _RECURSIVE)


def fresh(target: str) -> None:
    make_point(target, True)
    mount("tmpfs", target, "tmpfs", _NO_SUID | _NO_DEV, "mode=755")


def freeze(target: str, recursive: bool = True) -> None:
    """Make a mount read-only, by mount_setattr or, before Linux 5.12, by remounting."""
    attributes = struct.pack("4Q", _READ_ONLY, 0, 0, 0)
    try:
        call("syscall", 442, -100, target, 0x8000 * recursive, attributes, len(attributes))
    except OSError:
        flags = os.statvfs(target).f_flag
        locked = flags & 0xC0E | (1 << 21 if flags & 0x1000 else 0)
        mount("none", target, None, _REMOUNT | _BIND | _READ_ONLY | locked)


def layer(source: str, target: str, number: int) -> None:
    make_point(target, True)
    # Short names, since overlay options cannot hold every character that a path can.
    os.symlink(source, f"/lower{number}")
    for name in ("upper", "work"):
        os.mkdir(f"/{name}{number}")
    folders = f"lowerdir=/lower{number},upperdir=/upper{number},workdir=/work{number}"
    mount("overlay", target, "overlay", _NO_SUID | _NO_DEV, f"{folders},userxattr")


def place(kind: str, target: str, source: str, number: int) -> None:
    if kind == "link":
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.symlink(source.removeprefix(_OLD), target)
    elif kind == "layer":
        layer(source, target, number)
    elif kind == "hide" and not os.path.isdir(target):
        bind(f"{_OLD}/dev/null", target)
    elif kind in ("empty", "hide"):
        fresh(target)
    else:
        bind(source, target)
        if kind == "read":
            freeze(target)


def lay_kernel_folders() -> None:
    make_point(f"{_NEW}/proc", True)
    mount("proc", f"{_NEW}/proc", "proc", _NO_SUID | _NO_DEV | 8)
    # Root may write these by ownership alone, with no capability.
    for name in ("sys", "sysrq-trigger", "irq", "bus"):
        if os.path.exists(path := f"{_NEW}/proc/{name}"):
            bind(path, path)
            freeze(path)
    fresh(f"{_NEW}/dev")
    for name in _DEVICES:
        bind(f"{_OLD}/dev/{name}", f"{_NEW}/dev/{name}")
    for folder in ("shm", "pts"):
        os.mkdir(f"{_NEW}/dev/{folder}")
    mount("devpts", f"{_NEW}/dev/pts", "devpts", _NO_SUID, "newinstance,ptmxmode=0666")
    links = {"fd": "/proc/self/fd", "ptmx": "pts/ptmx"}
    links |= {name: f"/proc/self/fd/{n}" for n, name in enumerate(("stdin", "stdout", "stderr"))}
    for name, to in links.items():
        os.symlink(to, f"{_NEW}/dev/{name}")


def build_root(mounts: list[list[str]]) -> None:
    mounts = [[kind, target, os.path.realpath(source)] for kind, target, source in mounts]
    fresh("/tmp")
    os.mkdir(f"/tmp{_OLD}")
    call("pivot_root", "/tmp", f"/tmp{_OLD}")
    os.chdir("/")
    fresh(_NEW)
    whole = [entry for entry in mounts if entry[1] == "/"]
    for kind, _, _ in whole:
        place(kind, _NEW, _OLD, 0)
    lay_kernel_folders()
    for number, (kind, target, source) in enumerate(mounts[len(whole) :]):
        place(kind, _NEW + target, _OLD + source, number)
    for kind, target, _ in mounts:
        if kind == "hide" and os.path.isdir(_NEW + target):
            freeze(_NEW + target, recursive=False)
    call("umount2", _OLD, _DETACH)
    os.chdir(_NEW)
    call("pivot_root", ".", ".")
    call("umount2", ".", _DETACH)


def become_user(uid: int, gid: int) -> None:
    """Enter a nested namespace, which restores the user's ids and locks every mount in place."""
    call("unshare", _NEW_USER)
    for name, text in (("uid_map", f"{uid} 0 1"), ("gid_map", f"{gid} 0 1")):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    with open("/proc/sys/kernel/cap_last_cap") as file:
        for capability in range(int(file.read()) + 1):
            call("prctl", _DROP_BOUND, capability, 0, 0, 0)
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))
    call("prctl", _SET_DUMPABLE, 0, 0, 0, 0)


def end_with_arena(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(137)


def supervise(argv: list[str], lifeline: int) -> int:
    """When process 1 ends, the kernel ends every other process in the sandbox."""
    os.set_inheritable(lifeline, False)
    child = os.posix_spawn(argv[0], argv, os.environ, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
    _thread.start_new_thread(end_with_arena, (lifeline,))
    while True:
        ended, status = os.wait()
        if ended == child:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


def main(plan: dict[str, Any], lifeline: int) -> int:
    try:
        if plan["loopback"]:
            with socket.socket() as handle:
                request = struct.pack("16sH22x", b"lo", _UP_AND_RUNNING)
                fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, request)
        build_root(plan["mounts"])
        become_user(*plan["ids"])
        os.chdir(plan["cwd"])
        return supervise(plan["argv"], lifeline)
    except OSError as error:
        print(f"arena-sandbox: {error}", file=sys.stderr, flush=True)
        return 1


if __name__ == "__main__":
    os._exit(main(json.loads(sys.argv[1]), int(sys.argv[2])))
