"""Defines how a batch's runs are executed, and executes them on threads."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any, Protocol

from arena.batch.budget import SharedBudget
from arena.core.budget import Allowance
from arena.core.errors import Cancelled
from arena.core.result import Result
from arena.engine.execution import execute, explained
from arena.engine.storage.run_store import RunStore


class Executor(Protocol):
    def start(self, run: str, flags: Mapping[str, Any], allowance: Allowance) -> None:
        """Start the run or go on with it, under flags as `resume` takes them."""

    def ended(self, seconds: float) -> dict[str, str]:
        """Wait up to `seconds`, and return the runs that ended, each with its error if any."""

    def stop(self) -> None:
        """Cancel every run that was started and has not ended."""


class Threads:
    """Runs tasks in this process, where they share each endpoint's limit and back-off."""

    def __init__(self, run_store: RunStore, jobs: int, notify: Callable[[str], None]) -> None:
        self._run_store, self._notify = run_store, notify
        self._pool = ThreadPoolExecutor(jobs, "arena-batch")
        self._cancel = threading.Event()
        self._going: dict[Future[Result], str] = {}

    def start(self, run: str, flags: Mapping[str, Any], allowance: Allowance) -> None:
        watch = SharedBudget(self._run_store.journal.database, allowance).watch(self._notify)
        watch = replace(watch, cancel=self._cancel)
        self._going[self._pool.submit(execute, self._run_store, run, flags=flags, watch=watch)] = (
            run
        )

    def ended(self, seconds: float) -> dict[str, str]:
        done = wait(self._going, seconds, FIRST_COMPLETED).done
        return {self._going.pop(future): _trouble(future.exception()) for future in done}

    def stop(self) -> None:
        self._cancel.set()
        self._pool.shutdown(cancel_futures=True)


def _trouble(error: BaseException | None) -> str:
    return "" if error is None or isinstance(error, Cancelled) else str(explained(error))
