"""Waits for blocking work in a way that a deadline, a cancellation or Ctrl-C can end."""

import contextvars
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

from arena.core.errors import Cancelled

T = TypeVar("T")

_POLL = 0.05
# Model.complete takes no event, and may be wrapped, so the news travels with the thread.
_abandoned: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("abandoned")


class Lock(Protocol):
    def acquire(self, *, timeout: float) -> bool: ...

    def release(self) -> None: ...


def abandoned() -> bool:
    """Tell whether whoever started this work through `wait_for` has stopped waiting for it."""
    event = _abandoned.get(None)
    return event is not None and event.is_set()


def wait_for(
    work: Callable[[], T], *, cancelled: Callable[[], bool] = abandoned, seconds: float = math.inf
) -> T:
    """Do `work` on a thread. Raises Cancelled or TimeoutError without waiting for it to end."""
    results: list[T] = []
    failures: list[BaseException] = []
    done, left = threading.Event(), threading.Event()

    def run() -> None:
        _abandoned.set(left)
        try:
            results.append(work())
        except BaseException as failure:
            failures.append(failure)
        finally:
            done.set()

    deadline = time.monotonic() + seconds
    context = contextvars.copy_context()
    try:
        threading.Thread(target=context.run, args=(run,), name="arena-model", daemon=True).start()
        while not done.wait(_POLL):
            if cancelled():
                raise Cancelled
            if time.monotonic() >= deadline:
                raise TimeoutError
    finally:
        left.set()
    if failures:
        raise failures[0]
    return results[0]


@contextmanager
def holding(lock: Lock, cancelled: Callable[[], bool] = abandoned) -> Iterator[None]:
    while not lock.acquire(timeout=_POLL):
        if cancelled():
            raise Cancelled
    try:
        yield
    finally:
        lock.release()
