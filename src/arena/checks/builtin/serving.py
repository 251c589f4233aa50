"""Starts the candidate's server, and sends a driver's answer to Arena. Runs in the sandbox."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from arena.core.errors import SetupError

Job = dict[str, Any]
_LISTENING = "0A"
# Time for a server to open the port that it was offered, once it has opened some other one.
_GRACE = 0.3


class ServerDown(Exception):
    def __init__(self, why: str, output: str) -> None:
        self.why = why
        self.output = output


def answer(work: Callable[[Job], Job]) -> None:
    """Read the job from standard input and print the one answer."""
    try:
        result = work(json.load(sys.stdin))
    except SetupError as error:
        result = {"setup_error": [error.cause, error.remedy]}
    except ServerDown as down:
        result = {"server_down": down.why, "server_output": down.output}
    print(json.dumps(result))


class Server:
    """Runs the server in the driver's process group, which Arena kills when the driver ends."""

    def __init__(self, command: str, port: int | None, max_wait: float) -> None:
        """Start the server. With no `port`, it is offered one as $PORT, and may listen on any."""
        if port and _origin(port):
            raise SetupError(
                f"Port {port} is in use, so another server would be judged",
                "Stop that server, or let the candidate's listen on $PORT",
            )
        offered = port or _free_port()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the driver
        self._process = subprocess.Popen(
            [shutil.which("bash") or "/bin/sh", "-c", command],
            env={**os.environ, "PORT": str(offered), "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
        )
        self.origin = self._wait(offered, port is None, time.monotonic() + max_wait)

    @property
    def output(self) -> str:
        handle = self._log.fileno()
        tail = os.pread(handle, 4000, max(0, os.fstat(handle).st_size - 4000))
        return tail.decode(errors="replace")

    def _wait(self, port: int, any_port: bool, deadline: float) -> str:
        while time.monotonic() < deadline:
            if origin := _origin(port):
                return origin
            if any_port and _own_ports():
                time.sleep(_GRACE)
                if origin := next(filter(None, map(_origin, [port, *_own_ports()])), None):
                    return origin
            # A command that ends well may have left its server in the background.
            status = self._process.poll()
            if status or (status == 0 and not _own_processes()):
                raise ServerDown(f"it ended with status {status}", self.output)
            time.sleep(0.03)
        raise ServerDown(f"nothing listens on {'any port' if any_port else port}", self.output)


def _origin(port: int) -> str | None:
    for address, host in (("127.0.0.1", "127.0.0.1"), ("::1", "[::1]")):
        with contextlib.suppress(OSError), socket.create_connection((address, port), timeout=1):
            return f"http://{host}:{port}"
    return None


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _own_processes() -> list[Path]:
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            pid = int(folder.name)
            if pid not in (1, os.getpid(), os.getppid()) and os.getpgid(pid) == os.getpgid(0):
                found.append(folder)
    return found


def _own_ports() -> list[int]:
    """List the ports that the server's own processes listen on."""
    held, ports = set(), set()
    for process in _own_processes():
        with contextlib.suppress(OSError):
            held |= {str(handle.readlink()) for handle in (process / "fd").iterdir()}
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError):
            for row in map(str.split, Path("/proc/net", table).read_text().splitlines()[1:]):
                if row[3] == _LISTENING and f"socket:[{row[9]}]" in held:
                    ports.add(int(row[1].rpartition(":")[2], 16))
    return sorted(ports)
