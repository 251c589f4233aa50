"""Runs in a check's sandbox: starts each service, waits for it, runs the check, and stops them.

It is run as a script by `python -I -S`, so it imports the standard library alone.
"""

import contextlib
import ctypes
import json
import os
import re
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

_READY_SECONDS, _SETTLING_SECONDS, _STOPPING_SECONDS, _POLL = 60, 5, 3, 0.02
_IS_LINUX = sys.platform == "linux"
_NOBODY = 65534
_KEEP_CAPABILITIES, _SET_CHILD_SUBREAPER, _AMBIENT, _RAISE = 8, 36, 47, 2
_NEW_USER, _OVERRIDE_FILE_MODES = 0x10000000, 1
_POSTGRES = re.compile(r"\b(initdb|pg_ctl|postgres(?= +-))\b")
_REFUSES_ROOT = re.compile(r"(?i)\b(not|refus\w+|n't)\b.{0,30}\bas root\b|\"root\" execution")


class NotReady(Exception):
    pass


def call(name: str, *arguments: bytes | int) -> None:
    values = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*values) < 0:
        raise OSError(ctypes.get_errno(), name)


def set_capabilities(mask: int) -> None:
    call("capset", struct.pack("Ii", 0x20080522, 0), struct.pack("6I", mask, mask, mask, 0, 0, 0))


def leave_root() -> None:
    """Become `nobody`, and go on reaching the same files."""
    with contextlib.suppress(OSError):
        try:
            call("prctl", _KEEP_CAPABILITIES, 1, 0, 0, 0)
            os.setgid(_NOBODY)
            os.setuid(_NOBODY)
        except OSError:
            # In a namespace that maps no user, the same user goes by that name.
            call("unshare", _NEW_USER)
        else:
            set_capabilities(1 << _OVERRIDE_FILE_MODES)
            call("prctl", _AMBIENT, _RAISE, _OVERRIDE_FILE_MODES, 0, 0)


def states() -> dict[int, str]:
    """Give the state of each living process below this one."""
    children: dict[int, dict[int, str]] = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, ValueError):
            state, parent = (folder / "stat").read_bytes().rpartition(b")")[2].split()[:2]
            children.setdefault(int(parent), {})[int(folder.name)] = state.decode()
    found, waiting = {}, [os.getpid()]
    while waiting:
        below = children.pop(waiting.pop(), {})
        found.update(below)
        waiting += below
    return {pid: state for pid, state in found.items() if state != "Z"}


def listeners() -> Iterator[tuple[str, int | None]]:
    """List each socket that waits for clients, with its user if the kernel names one."""
    for table in ("tcp", "tcp6", "unix"):
        with contextlib.suppress(OSError):
            lines = Path("/proc/net", table).read_text(errors="replace").splitlines()
            for row in map(str.split, lines[1:]):
                if table == "unix" and row[3:4] == ["00010000"]:
                    yield f"socket:[{row[6]}]", None
                elif table != "unix" and row[3] == "0A":
                    yield f"socket:[{row[9]}]", int(row[7])


def is_listening(known: set[str]) -> bool:
    """Tell whether a service has opened a socket. The machine's other programs do not count."""
    new = {name: user for name, user in listeners() if name not in known}
    for pid in states() if new else ():
        try:
            if any(str(handle.readlink()) in new for handle in Path(f"/proc/{pid}/fd").iterdir()):
                return True
        except PermissionError:
            if _NOBODY in new.values():
                return True
        except OSError:
            continue
    return False


def wait_until(is_so: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL)
    return True


def settle() -> None:
    """A server opens its port before it has finished starting, so wait until it is idle."""
    quiet = [False] * 4

    def is_idle() -> bool:
        quiet.append({"R", "D"}.isdisjoint(states().values()))
        return all(quiet[-4:])

    wait_until(is_idle, _SETTLING_SECONDS)


class Supervisor:
    def __init__(self, plan: dict[str, Any]) -> None:
        self._plan = plan
        # Under Landlock this process is lent the right to change its user. No other keeps it.
        self._is_lent_rights = os.environ.pop("ARENA_CHANGES_USER", None) is not None
        self._is_root = _IS_LINUX and os.getuid() == 0
        os.environ.setdefault("TMPDIR", "/tmp")
        merged = {**os.environ, **plan["variables"]}
        self._env = {name: value for name, value in merged.items() if value is not None}

    def drop_rights(self) -> None:
        if self._is_lent_rights and _IS_LINUX:
            set_capabilities(0)

    def start(self, command: str) -> None:
        as_nobody = self._is_root and bool(_POSTGRES.search(command))
        try:
            self._start(command, as_nobody)
        except NotReady as error:
            if as_nobody or not self._is_root or not _REFUSES_ROOT.search(str(error)):
                raise
            self._start(command, True)

    def _start(self, command: str, as_nobody: bool) -> None:
        known = {name for name, _ in listeners()}
        with tempfile.TemporaryFile(dir=self._plan["logs"]) as log:
            process = subprocess.Popen(
                [self._plan["shell"], "-c", command],
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                # Elsewhere, its process group is all that ends it.
                start_new_session=_IS_LINUX,
                preexec_fn=leave_root if as_nobody else self.drop_rights,
            )
            if problem := _await(process, known):
                tail = os.pread(log.fileno(), 3000, max(0, os.fstat(log.fileno()).st_size - 3000))
                raise NotReady(f"`{command}` {problem}:\n{tail.decode(errors='replace')}")


def _await(process: subprocess.Popen[bytes], known: set[str]) -> str:
    """Wait for a service to be ready, and say what went wrong if it never is."""
    if not _IS_LINUX:
        # There is no list of sockets to read.
        wait_until(lambda: process.poll() is not None, _SETTLING_SECONDS)
    elif wait_until(lambda: process.poll() is not None or is_listening(known), _READY_SECONDS):
        settle()
    else:
        return f"neither ended nor listened in {_READY_SECONDS} s (if it is no server, add `&`)"
    return f"exited with {process.returncode}" if process.poll() else ""


def stop_all() -> None:
    """Ask first: a killed server leaves its shared memory behind. The sandbox kills the rest."""
    for pid in states():
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not states(), _STOPPING_SECONDS)


def main(plan: dict[str, Any], argv: list[str]) -> int:
    if _IS_LINUX:
        call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    supervisor = Supervisor(plan)
    try:
        for command in plan["services"]:
            supervisor.start(command)
        check = subprocess.Popen(argv, preexec_fn=supervisor.drop_rights)
        # Orphans are this process's to reap, or a check that stops its daemon would wait for ever.
        while (ended := os.wait())[0] != check.pid:
            pass
        code = os.waitstatus_to_exitcode(ended[1])
        return code if code >= 0 else 128 - code
    except NotReady as error:
        print(f"{plan['failed']}{error}", flush=True)
        return 1
    finally:
        stop_all()


if __name__ == "__main__":
    os._exit(main(json.loads(sys.argv[1]), sys.argv[2:]))
