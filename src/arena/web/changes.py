"""Telling a page that what it shows is out of date."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable

from fastapi.concurrency import run_in_threadpool

from arena.contest.store import CHAIN as CONTEST
from arena.contest.team.board import CHAIN as TEAM
from arena.engine.archive import Archive

_PAUSE = 0.4
_WATCHED_RUNS = 50


def version(archive: Archive, run: str | None = None) -> str:
    """It differs once the run has moved on or, with no run, the list or the contest has."""
    if run:
        facts: object = (archive.is_running(run), archive.journal.length(run))
    else:
        rows = archive.journal.summaries(_WATCHED_RUNS)
        running = [archive.is_running(row.run) for row in rows if not row.reason]
        facts = (rows, running, *map(archive.journal.length, (CONTEST, TEAM)))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


async def stream(
    archive: Archive, run: str | None, stopping: Callable[[], bool]
) -> AsyncIterator[str]:
    """Server-sent events. The writers are other processes, perhaps on other machines: so, poll."""
    sent = None
    while not stopping():
        now = await run_in_threadpool(version, archive, run)
        if now != sent:
            sent = now
            yield f"data: {now}\n\n"
        await asyncio.sleep(_PAUSE)
