"""Runs one process to its end, within a time limit and in constant memory."""

import contextlib
import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from arena.core.errors import Cancelled
from arena.core.evidence import Execution
from arena.core.text import printable
from arena.system.secrets import OutputMask

MAX_LOG_BYTES = 20_000_000
_HEAD, _TAIL = 4_000, 12_000
_LOG_TAIL = 1_000_000

Stream = int | IO[bytes]


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    env: dict[str, str]
    cwd: Path
    # Append the number of a descriptor that reads end-of-file once Arena is gone.
    lifeline: bool = False
    # A folder that the command writes, and that lasts only as long as it does.
    temporary: Path | None = None


@contextlib.contextmanager
def started(
    launch: Launch, stdin: Stream, stdout: Stream, stderr: Stream
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a process. Leaving the block kills it and all that it started."""
    watched, held = os.pipe()
    try:
        with subprocess.Popen(
            [*launch.argv, str(watched)] if launch.lifeline else launch.argv,
            cwd=launch.cwd,
            env=launch.env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=[watched] if launch.lifeline else [],
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                _kill(process)
    finally:
        os.close(watched)
        os.close(held)


def execute(
    launch: Launch,
    *,
    timeout: float,
    cancel: threading.Event,
    stdin: bytes = b"",
    log: Path | None = None,
    on_stdout: Callable[[bytes], None] | None = None,
    must_end: Callable[[int], bool] = lambda _: False,
) -> Execution:
    """Run a process. The log and the excerpt hold both its streams, with secrets masked.

    `on_stdout` is given standard output as it is, for a caller that parses it.
    `must_end` is asked often, with the process's id.
    """
    began = time.monotonic()
    errors = subprocess.PIPE if on_stdout else subprocess.STDOUT
    # A file, not a pipe: a command that never reads its input must not block Arena.
    with tempfile.TemporaryFile() as given, _Output.to(log) as output:
        given.write(stdin)
        given.seek(0)
        with started(launch, given, subprocess.PIPE, errors) as process:
            timed_out = _pump(process, output, on_stdout, began + timeout, cancel, must_end)
    code = process.returncode if process.returncode >= 0 else 128 - process.returncode
    return Execution(code, output.excerpt(), time.monotonic() - began, timed_out)


def _pump(
    process: subprocess.Popen[bytes],
    output: "_Output",
    on_stdout: Callable[[bytes], None] | None,
    deadline: float,
    cancel: threading.Event,
    must_end: Callable[[int], bool],
) -> bool:
    timed_out, drain_until = False, None
    with selectors.DefaultSelector() as selector, contextlib.ExitStack() as ending:
        for stream, listener in ((process.stdout, on_stdout), (process.stderr, None)):
            if stream:
                mask = OutputMask()
                selector.register(stream, selectors.EVENT_READ, (mask, listener))
                ending.callback(_flush, mask, output)
        while drain_until is None or (selector.get_map() and time.monotonic() < drain_until):
            for key, _ in selector.select(0.05 if selector.get_map() else 0.002):
                if not (chunk := os.read(key.fd, 65536)):
                    selector.unregister(key.fileobj)
                mask, listener = key.data
                output.add(mask.feed(chunk))
                if listener:
                    listener(chunk)
            if cancel.is_set():
                raise Cancelled
            ended = process.poll() is not None or must_end(process.pid)
            if drain_until is None and (ended or time.monotonic() > deadline):
                timed_out, drain_until = not ended, time.monotonic() + 2
                _kill(process)
    return timed_out


def _flush(mask: OutputMask, output: "_Output") -> None:
    output.add(mask.feed(b""))


@contextlib.contextmanager
def masked_log(log: Path) -> Iterator[IO[bytes]]:
    """Give a private file for a process to write, which becomes `log` with its secrets masked."""
    with tempfile.NamedTemporaryFile() as raw, _Output.to(log) as output:
        try:
            yield raw
        finally:
            raw.seek(0)
            mask = OutputMask()
            while chunk := raw.read(65536):
                output.add(mask.feed(chunk))
            _flush(mask, output)


def _kill(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


class _Output:
    """Keeps both ends of a stream of any length: a short excerpt, and a capped log."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self._file = file
        self._size = 0
        self._head = b""
        self._tail = bytearray()

    @classmethod
    @contextlib.contextmanager
    def to(cls, log: Path | None) -> Iterator["_Output"]:
        if log is None:
            yield cls(None)
            return
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as file:
            output = cls(file)
            yield output
            output._finish(file)

    def add(self, chunk: bytes) -> None:
        if self._file:
            self._file.write(chunk[: max(0, MAX_LOG_BYTES - _LOG_TAIL - self._size)])
            self._file.flush()
        self._size += len(chunk)
        self._head += chunk[: _HEAD - len(self._head)]
        self._tail += chunk
        del self._tail[:-_LOG_TAIL]

    def _finish(self, file: IO[bytes]) -> None:
        unwritten = self._size - (MAX_LOG_BYTES - _LOG_TAIL)
        if unwritten > _LOG_TAIL:
            cut = f"\n[{unwritten - _LOG_TAIL} bytes left out: logs stop at {MAX_LOG_BYTES}]\n"
            file.write(cut.encode())
        if unwritten > 0:
            file.write(self._tail[-unwritten:])

    def excerpt(self) -> str:
        data = bytes(self._tail)
        if self._size > _HEAD + _TAIL:
            cut = f"\n[… {self._size - _HEAD - _TAIL} bytes left out …]\n"
            data = self._head + cut.encode() + data[-_TAIL:]
        return printable(data.decode(errors="replace"))
