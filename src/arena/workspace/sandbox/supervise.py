"""Runs a command where there is no process namespace, and ends all that the command started.

It is run as a script by `python -I -S`, so it imports the standard library alone, and
not pathlib, which would slow the start of every sandboxed command.
"""

import _thread
import ctypes
import json
import os
import select
import signal
import stat
import struct
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_SET_CHILD_SUBREAPER, _NO_NEW_PRIVILEGES = 36, 38
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER = 1, 2, 4, 8
_TRUNCATE, _DEVICE_CONTROL, _CONNECT = 1 << 14, 1 << 15, 1 << 16
_READING = _EXECUTE | _READ_FILE | _READ_FOLDER | _CONNECT
_ON_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _DEVICE_CONTROL | _CONNECT
# Signals and abstract sockets, which then reach only the sandbox's own processes.
_SCOPES = 3
# What the starter of `services` needs to run one as another user. It passes none on to the check.
_TO_CHANGE_USER = 1 << 1 | 1 << 5 | 1 << 6 | 1 << 7


def call(name: str, *arguments: bytes | int | None) -> int:
    values = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), name)(*values)
    if result < 0:
        raise OSError(f"{name} {arguments[0]!r}: {os.strerror(ctypes.get_errno())}")
    return result


def all_but(path: str, exceptions: list[str]) -> Iterator[str]:
    """Cover `path` but for the exceptions. A Landlock rule holds for all that lies beneath it."""
    prefix = path.rstrip("/") + "/"
    if not (inside := [other for other in exceptions if other.startswith(prefix)]):
        yield path
    elif os.access(path, os.R_OK) and os.path.isdir(path):
        for name in os.listdir(path):
            if prefix + name not in inside and not os.path.islink(prefix + name):
                yield from all_but(prefix + name, inside)


def allow(ruleset: int, path: str, rights: int) -> None:
    try:
        handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return
    if not stat.S_ISDIR(os.fstat(handle).st_mode):
        rights &= _ON_FILES
    call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, handle), 0)
    os.close(handle)


def keep_capabilities(mask: int) -> None:
    call("capset", struct.pack("Ii", 0x20080522, 0), struct.pack("6I", mask, mask, 0, 0, 0, 0))


def restrict(rules: dict[str, str]) -> None:
    try:
        version = call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        version = 0
    # Before version 3, any file could be truncated.
    if version < 3:
        raise OSError("Landlock is off, or Linux is older than 6.2")
    known = (1 << (15 + (version >= 5) + (version >= 9))) - 1
    handled = struct.pack("3Q", known, 0, _SCOPES if version >= 6 else 0)
    ruleset = call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for rights, granting in ((_READING, ("read", "write")), (known, ("write",))):
        exceptions = [path for path in rules if rules[path] not in granting]
        for top in (path for path in rules if rules[path] in granting):
            for path in all_but(top, exceptions):
                allow(ruleset, path, rights & known)
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    try:
        keep_capabilities(_TO_CHANGE_USER if "ARENA_CHANGES_USER" in os.environ else 0)
    except OSError:
        keep_capabilities(0)
    call("syscall", _RESTRICT_SELF, ruleset, 0)


def fail(error: OSError) -> NoReturn:
    print(f"arena-sandbox: {error}", file=sys.stderr, flush=True)
    os._exit(1)


def become_command(plan: dict[str, Any]) -> NoReturn:
    try:
        os.setsid()
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        if plan["landlock"] is not None:
            restrict(plan["landlock"])
        os.execv(plan["argv"][0], plan["argv"])
    except OSError as error:
        fail(error)


def processes() -> Iterator[tuple[int, int, int]]:
    """List each process of the machine: its id, its parent's, and its resident bytes."""
    if sys.platform != "linux":
        with os.popen("/bin/ps -A -o pid= -o ppid= -o rss=") as table:
            rows = [list(map(int, line.split())) for line in table]
        yield from ((pid, parent, kilobytes * 1024) for pid, parent, kilobytes in rows)
        return
    page = os.sysconf("SC_PAGE_SIZE")
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
            yield int(name), int(fields[1]), int(fields[21]) * page
        except (OSError, IndexError):
            continue


def descendants(top: int) -> dict[int, int]:
    """Map each process below `top` to its resident bytes."""
    children: dict[int, dict[int, int]] = {}
    for pid, parent, resident in processes():
        children.setdefault(parent, {})[pid] = resident
    found, waiting = {}, [top]
    while waiting:
        below = children.pop(waiting.pop(), {})
        found.update(below)
        waiting += below
    return found


def kill(*targets: int) -> None:
    for target in targets:
        try:
            os.kill(target, signal.SIGKILL)
        except (ProcessLookupError, PermissionError):
            continue


def end_all(group: int) -> None:
    """Kill until no child is left. On Linux, orphans become this process's children."""
    kill(-group)
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                kill(*descendants(os.getpid()))
    except ChildProcessError:
        return


def end_with(lifelines: list[int], command: int) -> None:
    select.select(lifelines, [], [])
    kill(*descendants(command), command)


def remove(folder: str) -> None:
    os.chmod(folder, 0o700)
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            remove(entry.path)
        else:
            os.unlink(entry.path)
    os.rmdir(folder)


def supervise(plan: dict[str, Any], lifelines: list[int]) -> int:
    os.setsid()
    if sys.platform == "linux":
        call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.mkdir(plan["private"], 0o700)
    try:
        os.mkdir(plan["private"] + "/home")
        for link, target in plan["links"].items():
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(target, link)
        if not (command := os.fork()):
            become_command(plan)
        _thread.start_new_thread(end_with, (lifelines, command))
        while (ended := os.wait())[0] != command:
            pass
        end_all(command)
        return exit_status(ended[1])
    finally:
        remove(plan["private"])


def exit_status(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def main(plan: dict[str, Any], lifeline: int) -> int:
    """Arena ends a command by killing this process, so a child outlives it to clear up."""
    os.set_inheritable(lifeline, False)
    watched, held = os.pipe()
    if supervisor := os.fork():
        return exit_status(os.waitpid(supervisor, 0)[1])
    os.close(held)
    try:
        return supervise(plan, [lifeline, watched])
    except OSError as error:
        fail(error)


if __name__ == "__main__":
    os._exit(main(json.loads(sys.argv[1]), int(sys.argv[2])))
