"""Does slow work in the background, so that each call returns before its client gives up."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
# The least patient client, some versions of Codex, ends a call after 60 s.
WAIT_SECONDS = 45.0
_PAUSE = 0.05


@dataclass
class Job:
    future: Future[Json] = field(default_factory=Future)
    cancel: threading.Event = field(default_factory=threading.Event)
    # The work sets these as it goes.
    run: str = ""
    steps: list[str] = field(default_factory=list)

    async def wait(self, report: Callable[[int, str], Awaitable[None]]) -> bool:
        """Report the steps until the job ends or the call's time is up. True if it has ended."""
        deadline, told = time.monotonic() + WAIT_SECONDS, 0
        while not self.future.done() and time.monotonic() < deadline:
            await asyncio.sleep(_PAUSE)
            for step in self.steps[told:]:
                told += 1
                await report(told, step)
        return self.future.done()


class Jobs:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(thread_name_prefix="mcp-job")
        self._jobs: dict[Hashable, Job] = {}

    def start(self, key: Hashable, work: Callable[[Job], Json]) -> Job:
        """Start the work, unless the same call has a job whose result nobody has collected."""
        if key not in self._jobs:
            job = self._jobs[key] = Job()
            job.future = self._threads.submit(work, job)
        return self._jobs[key]

    def of_run(self, run: str) -> Job | None:
        return next((job for job in self._jobs.values() if job.run == run), None)

    def forget(self, job: Job) -> None:
        self._jobs = {key: other for key, other in self._jobs.items() if other is not job}

    def close(self) -> None:
        """Stop every run, so that none goes on spending once the client has left."""
        for job in self._jobs.values():
            job.cancel.set()
        self._threads.shutdown(cancel_futures=True)
