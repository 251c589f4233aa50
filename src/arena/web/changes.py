"""Tells a page that what it shows is out of date."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Callable

from fastapi.concurrency import run_in_threadpool

from arena.engine.storage.run_store import RunStore
from arena.roles.library import working_files

_PAUSE = 0.4
# A running run's page is drawn anew this often, for its time meter.
_TICK_SECONDS = 2


def version(run_store: RunStore, run: str | None = None) -> str:
    """Return a hash that changes with the run or, with no run, with any run, lesson or contest."""
    journal = run_store.journal
    if run:
        tick = run_store.is_running(run) and time.time() // _TICK_SECONDS
        facts: object = (tick, journal.length(run))
    else:
        chains = journal.database.query("SELECT COUNT(*), SUM(seq) FROM heads")
        # A process that is killed writes nothing, so its lock is asked.
        unfinished = journal.database.query(
            "SELECT run FROM runs WHERE summary LIKE ? ORDER BY run", '%"unfinished"%'
        )
        running = [run_store.is_running(one) for (one,) in unfinished]
        facts = (chains, running, working_files(run_store.project.root))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


async def stream(
    current_store: Callable[[], RunStore], run: str | None, stopping: Callable[[], bool]
) -> AsyncIterator[str]:
    """Send an event on each change. It polls, since the writers are other processes."""
    sent = None
    while not stopping():
        now = await run_in_threadpool(lambda: version(current_store(), run))
        if now != sent:
            sent = now
            yield f"data: {now}\n\n"
        await asyncio.sleep(_PAUSE)
