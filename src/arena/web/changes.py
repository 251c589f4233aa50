"""Tells a page that what it shows is out of date."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable

from fastapi.concurrency import run_in_threadpool

from arena.contest.store import CHAIN as CONTEST
from arena.contest.team.board import CHAIN as TEAM
from arena.engine.storage.run_store import RunStore

_PAUSE = 0.4
_WATCHED_RUNS = 50


def version(run_store: RunStore, run: str | None = None) -> str:
    """Return a hash that changes with the run or, with no run, with the list or the contest."""
    if run:
        facts: object = (run_store.is_running(run), run_store.journal.length(run))
    else:
        rows = run_store.journal.summaries(_WATCHED_RUNS)
        running = [run_store.is_running(row.run) for row in rows if not row.reason]
        facts = (rows, running, *map(run_store.journal.length, (CONTEST, TEAM)))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


async def stream(
    run_store: RunStore, run: str | None, stopping: Callable[[], bool]
) -> AsyncIterator[str]:
    """Send an event on each change. It polls, since the writers are other processes."""
    sent = None
    while not stopping():
        now = await run_in_threadpool(version, run_store, run)
        if now != sent:
            sent = now
            yield f"data: {now}\n\n"
        await asyncio.sleep(_PAUSE)
