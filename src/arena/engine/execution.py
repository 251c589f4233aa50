"""Works on a recorded run, new or resumed, until it has a verdict or must stop."""

import contextlib
import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from arena.core.chat import Model
from arena.core.errors import (
    ArenaError,
    Cancelled,
    CannotJudge,
    DiskFull,
    SetupError,
    is_disk_full,
)
from arena.core.events import Concluded, Resumed
from arena.core.record import Event
from arena.core.result import Result
from arena.engine import pipeline, project_settings, result
from arena.engine.agents import LOCAL, Agents, Objects
from arena.engine.context import Run, Watch
from arena.engine.guidance import taught_files
from arena.engine.intake import allow_ordinary_words, precedents
from arena.engine.limits import Limits
from arena.engine.storage.bundles import fetch_files
from arena.engine.storage.earlier_tests import EarlierTests
from arena.engine.storage.run_store import RunStore
from arena.journal.log import Altered, Log, Superseded
from arena.journal.masking import as_given
from arena.journal.views.run_state import RunState
from arena.models.registry import prepare
from arena.models.seats import retuned
from arena.settings import Settings, restore

# Events that change nothing on the whiteboard.
_UNSEEN = ("requested", "replied", "retried", "ran", "spent", "probed", "predicted")


def execute(
    run_store: RunStore,
    run: str,
    *,
    flags: Mapping[str, Any] | None = None,
    objects: Objects | None = None,
    watch: Watch | None = None,
) -> Result:
    """A run that cannot be judged gives status "error". An interruption is recorded and raised."""
    objects, watch = objects or Objects(), watch or Watch()
    with run_store.owning(run):
        log = run_store.journal.log(run)
        state = RunState(log.events)
        if state.concluded:
            if any(value not in (None, ()) for value in (flags or {}).values()):
                watch.notify(f"Run {run} has its verdict; flags apply only to a new run.")
            return run_store.publish(log)
        objects.require_all_of(state)
        if len(log.events) > 1:
            mended = project_settings.remedies(run_store.project, run_store.home, state)
            flags = {**retuned(run_store.local, state.started.given), **mended, **(flags or {})}
        stored = RunState(as_given(log.events)).settings
        settings = restore(run_store.unmasked.pop(run, stored), flags or {}, run_store.local)
        if len(log.events) > 1 or flags:
            log.append(Resumed(settings.for_journal()))
        work(run_store, log, settings, objects, watch)
        return run_store.publish(log)


def work(run_store: RunStore, log: Log, settings: Settings, objects: Objects, watch: Watch) -> None:
    """Carry the run out and record its end. The caller must have taken ownership of it."""
    # What is shown stays masked, and the work is done from the task as it was given.
    run, shown = None, RunState(log.events)
    log.listeners.append(partial(_follow, run_store, shown, watch))
    try:
        state = RunState(as_given(log.events))
        log.listeners.insert(0, state.add)
        if state.was_dispatched:
            run_store.store(state)
            fetch_files(
                run_store.journal.database, log.events, run_store.project.run_folder(log.run)
            )
        allow_ordinary_words(run_store, state.started)
        run = open_run(run_store, log, state, settings, objects, watch)
        with run.limits.watching(run_store.cancel_file(log.run), watch.cancel):
            outcome = pipeline.perform(run)
        ending = result.ending(state, settings, outcome, run.isolation)
        log.append(ending, "verdict" if isinstance(ending, Concluded) else None)
    except (Superseded, Altered):
        raise
    except BaseException as error:
        failure = explained(error)
        with contextlib.suppress(SetupError, OSError):
            log.append(result.stopped(shown, failure, run.isolation if run else "none"))
        if not isinstance(failure, CannotJudge):
            raise
        if shown.result is None:
            raise failure from None


def open_run(
    run_store: RunStore,
    log: Log,
    state: RunState,
    settings: Settings,
    objects: Objects,
    watch: Watch,
) -> Run:
    verifying = state.started.verifies
    agents = Agents(settings, run_store.home, objects, watch.notify, verifying=verifying)
    if agents.thinker and not agents.thinker.spec.startswith(LOCAL):
        # The HTTP client and the table of prices load while the baseline runs.
        threading.Thread(target=_warm, args=(agents.thinker,), daemon=True).start()
    return Run(
        log=log,
        state=state,
        project=replace(run_store.project, folder=state.started.folder),
        settings=settings,
        home=run_store.home,
        agents=agents,
        limits=Limits(settings.budget, state, watch.afford),
        notify=watch.notify,
        precedents=partial(precedents, run_store),
        earlier_tests=EarlierTests(run_store, state),
        taught=taught_files(run_store.journal) if verifying else {},
    )


def _warm(model: Model) -> None:
    # The first call meets the same trouble, and reports it.
    with contextlib.suppress(ArenaError):
        prepare(model)


def _follow(run_store: RunStore, state: RunState, watch: Watch, event: Event) -> None:
    state.add(event)
    if event.kind not in _UNSEEN:
        run_store.write_whiteboard(state)
    watch.on_event(event, state)


def explained(error: BaseException) -> ArenaError:
    if isinstance(error, ArenaError):
        return error
    if is_disk_full(error):
        return DiskFull(remedy="Free some space and resume")
    if isinstance(error, Exception):
        return ArenaError(f"Unexpected {type(error).__name__}: {error}")
    return Cancelled()
