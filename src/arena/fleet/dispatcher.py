"""Places orders with Temporal and queries them, from synchronous code."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

from temporalio.client import WorkflowExecutionStatus, WorkflowFailureError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError, CancelledError, TerminatedError
from temporalio.exceptions import TimeoutError as TimedOut
from temporalio.service import RPCError, RPCStatusCode

from arena.core.errors import SetupError
from arena.fleet import connection
from arena.fleet.connection import TIMEOUT
from arena.fleet.workflow import MOST_ATTEMPTS, Dispatch, Order
from arena.journal.keys import Keys
from arena.settings import Settings

T = TypeVar("T")


class Dispatcher:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runner = asyncio.Runner()
        try:
            self._client = self._runner.run(connection.connect(settings))
            self.workers = self._runner.run(connection.workers(self._client, settings))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._runner.close()

    def warn(self, keys: Keys, notify: Callable[[str], None]) -> None:
        if not self.workers:
            queue = self._settings.task_queue
            notify(f"No worker serves the queue `{queue}` yet. The work waits for `arena worker`.")
        if problem := self.strangers(keys):
            notify(str(problem))

    def strangers(self, keys: Keys) -> SetupError | None:
        unknown = {key: name for name, key in self.workers.items() if not keys.trusts(key)}
        if not unknown:
            return None
        listed = ", ".join(f"{key} ({name})" for key, name in list(unknown.items())[:5])
        return SetupError(
            f"This machine does not trust what these workers sign: {listed}",
            f"If they are yours, add their keys to {keys.trusted_file}",
        )

    def place(self, order: Order) -> None:
        self._call(
            self._client.start_workflow(
                Dispatch.run,
                order,
                id=order.id,
                task_queue=self._settings.task_queue,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                rpc_timeout=TIMEOUT,
            )
        )

    def outcome(self, order: Order) -> str | None:
        """Return None while the order is open, nothing if it succeeded, or else what went wrong."""
        return self._call(self._outcome(order))

    def cancel(self, orders: Iterable[Order]) -> None:
        for order in orders:
            # It may have ended meanwhile.
            with contextlib.suppress(SetupError):
                self._call(self._client.get_workflow_handle(order.id).cancel(rpc_timeout=TIMEOUT))

    def _call(self, call: Coroutine[Any, Any, T]) -> T:
        with connection.explained(self._settings):
            return self._runner.run(call)

    async def _outcome(self, order: Order) -> str | None:
        handle = self._client.get_workflow_handle(order.id)
        try:
            described = await handle.describe(rpc_timeout=TIMEOUT)
            if described.status == WorkflowExecutionStatus.RUNNING:
                return None
            await handle.result(rpc_timeout=TIMEOUT)
        except WorkflowFailureError as failure:
            return _why(failure)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return "Temporal has lost the order."
        return ""


def _why(failure: BaseException) -> str:
    while failure.__cause__ and not isinstance(failure, ApplicationError | TimedOut):
        failure = failure.__cause__
    if isinstance(failure, CancelledError | TerminatedError):
        return "It was cancelled in Temporal."
    if isinstance(failure, TimedOut):
        return f"{MOST_ATTEMPTS} workers stopped while working on it."
    return failure.message if isinstance(failure, ApplicationError) else str(failure)
