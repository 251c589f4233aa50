"""Runs a worker, which takes orders from Temporal, sends heartbeats, and drains on a signal."""

import asyncio
import contextlib
import logging
import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from arena.core.errors import Cancelled, UsageError
from arena.engine.agents import Agents, Objects
from arena.engine.execution import explained
from arena.fleet import connection, runs, scans
from arena.fleet.activity import Assignment, UnknownOrder, WorkerContext
from arena.fleet.workflow import ACTIVITY, Dispatch, Order
from arena.journal.keys import Keys
from arena.journal.log import Altered
from arena.journal.opening import connect
from arena.settings import Home, Settings
from arena.system.secrets import without_secrets
from arena.workspace import sandbox
from arena.workspace.pool import Pool
from arena.workspace.project import Project

_LONGEST_BEAT = 5.0


@dataclass(frozen=True, kw_only=True)
class WorkerOptions:
    name: str
    jobs: int
    # Seconds that work may go on after a signal, before it is passed to other workers.
    drain: float
    allow_commands: bool


def serve(
    options: WorkerOptions, settings: Settings, home: Home, notify: Callable[[str], None]
) -> None:
    # A mistake in the worker's own models would otherwise stop every run that it takes.
    Agents(settings, home, Objects(), notify)
    connect(settings.journal_url or "", "none").close()
    # Among the checkouts, which no check or agent can see. A restarted worker finds it again.
    (owner := Project(home.cache / "fleet")).prepare_state()
    if settings.sandbox:
        sandbox.choose(owner.state)
    logging.getLogger("temporalio").setLevel(logging.CRITICAL)
    with Pool(home, owner.root).slot("worker") as folder:
        context = WorkerContext(
            name=options.name,
            settings=settings,
            home=home,
            folder=folder,
            allow_commands=options.allow_commands,
            notify=notify,
        )
        with ThreadPoolExecutor(options.jobs, "arena-worker") as pool:
            asyncio.run(_Server(options, context, pool).serve())


class _Server:
    def __init__(
        self, options: WorkerOptions, context: WorkerContext, pool: ThreadPoolExecutor
    ) -> None:
        self._options, self._context, self._pool = options, context, pool
        self._assignments: list[Assignment] = []
        self._leaving = asyncio.Event()

    async def serve(self) -> None:
        options, context, settings = self._options, self._context, self._context.settings
        key = Keys(context.home.keys).public
        client = await connection.connect(settings, f"{options.name} {key}")
        await connection.workers(client, settings)
        # An outside agent inherits the environment, and has no business with either server.
        for name in ("ARENA_JOURNAL_URL", connection.API_KEY):
            os.environ.pop(name, None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, self._on_signal)
        worker = Worker(
            client,
            task_queue=settings.task_queue,
            workflows=[Dispatch],
            activities=[self._attend],
            max_concurrent_activities=options.jobs,
            # A cached workflow would wait for this very worker, which may be the one that died.
            max_cached_workflows=0,
            max_heartbeat_throttle_interval=timedelta(seconds=0.5),
            graceful_shutdown_timeout=timedelta(seconds=options.drain),
        )
        with connection.explained(settings):
            async with worker:
                context.notify(f"Worker {options.name} serves `{settings.task_queue}`. Key: {key}")
                await self._leaving.wait()
        context.notify("Drained.")

    def _on_signal(self) -> None:
        if self._leaving.is_set():
            for assignment in self._assignments:
                assignment.pass_on()
        else:
            self._context.notify(
                f"Draining {len(self._assignments)} order(s). Signal again to pass on."
            )
        self._leaving.set()

    @activity.defn(name=ACTIVITY)
    async def _attend(self, order: Order) -> None:
        """Perform an order on a thread, and send heartbeats here, where no step delays them."""
        self._assignments.append(assignment := Assignment(order, activity.info().attempt))
        working = asyncio.wrap_future(self._pool.submit(self._perform, assignment))
        beat = min(order.heartbeat_timeout / 5, _LONGEST_BEAT)
        try:
            while not working.done():
                activity.heartbeat()
                try:
                    await asyncio.wait([working], timeout=beat)
                except asyncio.CancelledError:
                    why = activity.cancellation_details()
                    if why and why.cancel_requested:
                        assignment.cancel.set()
                    else:
                        assignment.pass_on()
            working.result()
        finally:
            self._assignments.remove(assignment)

    def _perform(self, assignment: Assignment) -> None:
        context, order = self._context, assignment.order
        perform = scans.perform if order.chain == scans.CHAIN else runs.perform
        try:
            with context.journal(order) as journal:
                said = perform(context, assignment, journal)
        except Exception as error:
            said = without_secrets(str(explained(error)))
            said = "passed on" if isinstance(error, Cancelled) else said
            is_final = isinstance(error, Altered | UnknownOrder | UsageError | scans.Failed)
            raise ApplicationError(
                f"On worker {context.name}: {said}", non_retryable=is_final
            ) from None
        finally:
            with contextlib.suppress(OSError):
                context.notify(f"{order.chain} {said}")
