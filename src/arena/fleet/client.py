"""Submits runs to the fleet, and follows them in the journal."""

import contextlib
import time
from collections.abc import Callable, Mapping
from typing import Any, Self

from arena.core.budget import Allowance
from arena.core.errors import ArenaError, SetupError, UsageError
from arena.core.events import Dispatched, Resumed, Snapshot
from arena.core.record import Event
from arena.core.result import Result
from arena.engine import project_settings
from arena.engine.context import Watch
from arena.engine.storage.bundles import FileTransfer, TreeTransfer, trees_named
from arena.engine.storage.run_store import RunStore
from arena.fleet.dispatcher import Dispatcher
from arena.fleet.workflow import Order
from arena.journal.log import Altered, Log, Superseded
from arena.journal.opening import journal_name
from arena.journal.views.run_state import RunState
from arena.settings import Settings, restore
from arena.workspace.snapshot import snapshot
from arena.workspace.store import Store

_POLL = 0.2
# Only a failure to work on a run is known to Temporal alone, so it is asked seldom and in turn.
_ASK_EVERY, _ASKED_AT_ONCE = 2.0, 20
_SPARE_SECONDS = 3600.0


class Fleet:
    """Executes runs on workers, one at a time or as a batch's executor."""

    def __init__(self, run_store: RunStore, notify: Callable[[str], None]) -> None:
        self._run_store, self._database = run_store, run_store.journal.database
        self._dispatcher = Dispatcher(run_store.local)
        self._dispatcher.warn(run_store.journal.keys, notify)
        self._store = Store(run_store.project)
        self._transfer = TreeTransfer(self._database, self._store)
        self._out: dict[str, Order] = {}
        self._poll_at, self._ask_at = 0.0, time.monotonic() + _ASK_EVERY

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._dispatcher.close()

    def execute(self, run: str, flags: Mapping[str, Any], watch: Watch) -> Result:
        """Execute a run on a worker and wait for its result. An interruption takes the run back."""
        log = self._run_store.journal.log(run)
        state = RunState(log.events)

        def follow(event: Event) -> None:
            state.add(event)
            watch.on_event(event, state)

        log.listeners.append(follow)
        try:
            self.start(run, flags, None)
            while not (ended := self.ended(_POLL)):
                log.refresh()
        except KeyboardInterrupt:
            self.stop()
            raise
        if ended[run]:
            raise SetupError(ended[run])
        log.refresh()
        return self._run_store.publish(log)

    def start(self, run: str, flags: Mapping[str, Any], allowance: Allowance | None) -> None:
        """Dispatch a run, or only follow it if the fleet already has it on the same terms."""
        with self._run_store.owning(run):
            while run not in self._out:
                # A worker that is to be replaced may be quicker to the chain's next place.
                with contextlib.suppress(Superseded):
                    self._dispatch(self._run_store.journal.log(run), flags, allowance)

    def ended(self, seconds: float) -> dict[str, str]:
        time.sleep(seconds)
        if time.monotonic() < self._poll_at or not self._out:
            return {}
        self._poll_at = time.monotonic() + _POLL * (0.9 + len(self._out) / 500)
        rows = self._database.query(
            "SELECT run FROM heads JOIN events USING (run, seq)"
            " WHERE run = ANY(?) AND kind IN ('stopped', 'verdict')",
            list(self._out),
        )
        ended = {run: "" for (run,) in rows} or self._given_up()
        for run in ended:
            del self._out[run]
        return ended

    def stop(self) -> None:
        while self._out:
            with contextlib.suppress(Altered):
                self._run_store.recall(self._out.popitem()[0], "Interrupted.")

    def _dispatch(self, log: Log, flags: Mapping[str, Any], allowance: Allowance | None) -> None:
        state, local = RunState(log.events), self._run_store.local
        if state.started.objects:
            raise UsageError(f"Run {log.run} holds Python objects", "A worker cannot have them")
        mended = project_settings.remedies(self._run_store.project, self._run_store.home, state)
        settings = restore(state.settings, {**mended, **flags}, local)
        wanted = Dispatched(queue=local.task_queue, allowance=allowance)
        order = self._order(log, state.dispatched, settings)
        is_same = state.dispatched and state.dispatched.read(Dispatched) == wanted
        is_same = is_same and settings == restore(state.settings, {}, local) and not state.result
        if state.concluded or (is_same and self._dispatcher.outcome(order) is None):
            self._out[log.run] = order
            return
        self._send(log, state)
        if len(log.events) > 1 or flags:
            log.append(Resumed(settings.for_journal()))
        self._out[log.run] = order = self._order(log, log.append(wanted), settings)
        try:
            self._dispatcher.place(order)
        except SetupError as error:
            self._run_store.recall(log.run, str(error))
            raise

    def _send(self, log: Log, state: RunState) -> None:
        """Upload all that a worker needs, also of work that was begun on this machine."""
        base = state.base or log.append(Snapshot(snapshot(self._store)), "snapshot").data["tree"]
        self._transfer.send_base(base)
        for tree in trees_named(log.events):
            self._transfer.send(tree, base)
        folder = self._run_store.project.run_folder(log.run)
        if stored := FileTransfer(self._database, folder, log.events).store():
            log.append(stored)

    def _order(self, log: Log, dispatched: Event | None, settings: Settings) -> Order:
        return Order(
            journal=journal_name(self._run_store.project.root, self._run_store.local),
            chain=log.run,
            seq=dispatched.seq if dispatched else 0,
            heartbeat_timeout=settings.heartbeat_timeout,
            seconds=settings.max_time + settings.check_timeout + _SPARE_SECONDS,
        )

    def _given_up(self) -> dict[str, str]:
        """Find the runs whose order has closed with no result in the journal."""
        ended: dict[str, str] = {}
        if time.monotonic() < self._ask_at:
            return ended
        for run in list(self._out)[:_ASKED_AT_ONCE]:
            self._out[run] = order = self._out.pop(run)
            try:
                why = self._dispatcher.outcome(order)
            except SetupError:
                # The orders are safe with Temporal, so its absence is waited out.
                break
            # An order that was carried out may have been replaced from another machine.
            if why is not None and (why or not self._run_store.is_running(run)):
                ended[run] = self._recall(run, why)
        self._ask_at = time.monotonic() + _ASK_EVERY
        return ended

    def _recall(self, run: str, why: str) -> str:
        try:
            self._run_store.recall(run, why)
        except ArenaError as error:
            return str(error)
        return ""
