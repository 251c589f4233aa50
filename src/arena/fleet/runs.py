"""Performs one run on a worker: claims it, fetches its files, and starts the engine."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from arena.batch.budget import SharedBudget
from arena.core.errors import Cancelled, SetupError
from arena.core.events import Claimed, Dispatched
from arena.core.record import Event, records
from arena.engine.agents import Objects
from arena.engine.context import Watch
from arena.engine.execution import explained, work
from arena.engine.result import stopped
from arena.engine.storage.bundles import FileTransfer, TreeTransfer
from arena.engine.storage.run_store import RunStore
from arena.fleet.activity import Assignment, WorkerContext
from arena.fleet.environments import environment
from arena.fleet.policy import on_worker
from arena.fleet.uploading import UploadingLog
from arena.journal.database import Unreachable
from arena.journal.journal import Journal
from arena.journal.log import Log, Superseded
from arena.journal.views.run_state import RunState
from arena.system.files import remove


def perform(context: WorkerContext, assignment: Assignment, journal: Journal) -> str:
    """Perform the run and describe its outcome. An exception leaves the run open."""
    log = UploadingLog(journal, assignment, context.name)
    if log.append_after(partial(_claim, context.name, assignment)) is None:
        return "is no longer this order's"
    context.notify(f"{log.run} claimed, attempt {assignment.attempt}")
    try:
        # An earlier attempt in this very process must have let go of the run's folder.
        with _fenced(log, assignment), context.alone(log.run, assignment):
            _work(context, assignment, journal, log)
    except (Superseded, Unreachable):
        raise
    except Exception as error:
        if (state := RunState(log.events)).result is None:
            log.append(stopped(state, explained(error), "none"))
    if (result := RunState(log.events).result) is None:
        raise Cancelled
    return result.message if result.status == "error" else f"{result.status} ({result.reason})"


def _claim(worker: str, assignment: Assignment, events: Sequence[Event]) -> Claimed | None:
    """Claim the run, unless it has ended, was dispatched again, or has a later attempt."""
    state, seq = RunState(events), assignment.order.seq
    if state.result or state.dispatched is None or state.dispatched.seq != seq:
        return None
    if any(claim.attempt > assignment.attempt for claim in records(events[seq:], Claimed)):
        return None
    return Claimed(worker=worker, attempt=assignment.attempt)


def _work(
    context: WorkerContext, assignment: Assignment, journal: Journal, log: UploadingLog
) -> None:
    state, database = RunState(log.events), journal.database
    settings = on_worker(state.settings, context.settings, context.allow_commands)
    watch = Watch(notify=context.notify)
    if allowance := log.events[assignment.order.seq - 1].read(Dispatched).allowance:
        budget = SharedBudget(database, allowance)
        budget.note(state)
        budget.afford()
        watch = budget.watch(context.notify)
    with environment(context, assignment, database, state.base, settings) as project:
        run_store = RunStore(project, context.home, context.settings, create=True, journal=journal)
        folder, transfer = (
            project.run_folder(log.run),
            TreeTransfer(database, run_store.store(state)),
        )
        log.upload_with(transfer, FileTransfer(database, folder, log.events), state.base)
        try:
            work(run_store, log, settings, Objects(), replace(watch, cancel=assignment.cancel))
        finally:
            remove(folder)


@contextlib.contextmanager
def _fenced(log: Log, assignment: Assignment) -> Iterator[None]:
    """Cancel the work, even within a long step, once this worker is replaced or recalled."""
    done = threading.Event()

    def look() -> None:
        while not done.wait(assignment.order.heartbeat_timeout / 10):
            with contextlib.suppress(SetupError):
                if log.is_superseded():
                    assignment.pass_on()

    threading.Thread(target=look, name="arena-fence", daemon=True).start()
    try:
        yield
    finally:
        done.set()
