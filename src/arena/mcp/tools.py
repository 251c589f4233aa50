"""Defines the tools that an agent can call. A method's docstring is its description."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import Context

from arena.contest import service
from arena.core.budget import Usage
from arena.core.codec import dump
from arena.core.errors import UsageError
from arena.core.events import Began
from arena.core.facts import UserAnswered
from arena.core.record import Event
from arena.core.task import Task
from arena.engine.context import Watch
from arena.engine.execution import execute
from arena.engine.storage.run_store import RunStore
from arena.feedback import training
from arena.journal.views.run_state import RunState
from arena.mcp import replies
from arena.mcp.jobs import Job, Jobs
from arena.mcp.nesting import is_inside_run
from arena.mcp.terms import Terms
from arena.trace.repository import Repository
from arena.trace.trace import trace

Json = dict[str, Any]
Call = Context[Any, Any]


class Tools:
    def __init__(self, terms: Terms, jobs: Jobs) -> None:
        self._terms, self._jobs = terms, jobs
        # The run that asked the user, for each call on each tree.
        self._asked: dict[tuple[str, ...], str] = {}

    async def verify(self, context: Call, task: str = "") -> Json:
        """Judge the working tree, untracked files too, against the base that the user fixed.

        Runs the user's checks in a sandbox and looks for tampering with them. `task` says what the
        change is meant to do. If `running` is true, call `show` to wait. If there are `questions`,
        only the user can answer: tell them, and stop. Otherwise, unless `status` is "approved",
        mend the `findings` and call again.
        """
        return await self._judge(self._terms.verify, task, context)

    async def run(self, context: Call, task: str) -> Json:
        """Have the user's solver do `task` on a private copy of the working tree, and judge it.

        May take minutes and spend the user's budget: while `running` is true, call `show` to wait.
        No file of the project changes: the result names a patch, which the user can take.
        """
        if is_inside_run():
            cause = "This agent already works inside a run, and another would escape its budget"
            raise UsageError(cause, "Do the task yourself")
        return await self._judge(self._terms.run, task, context)

    async def show(self, context: Call, run: str = "last", diff: bool = False) -> Json:
        """Give a run's result, waiting a while if it is still going.

        `run` is an id, a unique prefix or "last". `diff` adds its diff.
        """
        with self._terms.open() as run_store:
            found = run_store.journal.find(run)
        if (job := self._jobs.of_run(found)) and await self._wait(job, context):
            job.future.result()
        return await asyncio.to_thread(self._shown, found, diff)

    async def reject(self, context: Call, run: str, reason: str) -> Json:
        """Record that a run's work is wrong, in a sentence or two that say why.

        The reason becomes a lesson for later reviews, so use this only for a fault that the user
        has named or that you have shown.
        """

        def work(_: Job) -> Json:
            with self._terms.open() as run_store:
                taught: Json = dump(training.reject(run_store, run, reason))
                return taught

        return await self._finish(self._jobs.start(("reject", run, reason), work), context)

    async def trace(
        self, context: Call, fix: str, baseline: str = "", blind: bool = False, repo: str = "."
    ) -> Json:
        """Trace the fault that commit `fix` mends to its lines, its origin and its CWE class.

        Reads git history only. `baseline` gives the lines as they stand in that revision. `blind`
        ignores origins that the fix names. `repo` is a folder in the project, or the contest's.
        """

        def work(_: Job) -> Json:
            repository = Repository(self._readable(repo), self._terms.home)
            found = trace(repository, fix, baseline=baseline or None, blind=blind)
            return {**found.as_json(), "usage": dump(Usage())}

        job = self._jobs.start(("trace", fix, baseline, blind, repo), work)
        return await self._finish(job, context)

    def propose_candidate(
        self,
        fix: str,
        why: str = "",
        location: str = "",
        origin: str = "",
        cwe: str = "",
        quote: str = "",
    ) -> Json:
        """Put the commit `fix` first in line for the contest's workers. Nothing is submitted.

        Optional answers, which the workers check against git: `location` as FILE:LINE at the
        baseline, `origin` as the commit that brought the fault in, `cwe` as "CWE-125". A line that
        the fix does not touch needs `quote`, the code on that line.
        """
        answers = {"location": location, "origin": origin, "cwe": cwe, "quote": quote}
        with self._terms.open() as run_store:
            found: Json = dump(
                service.propose(run_store.journal, fix, by="mcp", why=why, **answers)
            )
            return replies.fitted(found)

    async def _judge(
        self, record: Callable[[RunStore, Task, str], str], task: str, context: Call
    ) -> Json:
        tree = await asyncio.to_thread(self._terms.snapshot)
        key = (record.__name__, task, tree)

        def work(job: Job) -> Json:
            with self._terms.open(create=True) as run_store:
                job.run = self._asked.get(key, "")
                if not (job.run and _stands(run_store, job.run)):
                    job.run = record(run_store, Task.of(task), tree)
                    if execute(run_store, job.run, watch=_watch(job)).questions:
                        self._asked[key] = job.run
            return {}

        job = self._jobs.start(key, work)
        if await self._wait(job, context) or not job.run:
            _result(job)
        return await asyncio.to_thread(self._shown, job.run, False)

    def _shown(self, run: str, diff: bool) -> Json:
        with self._terms.open() as run_store:
            was_running = run_store.is_running(run)
            result, state = run_store.result(run), RunState(run_store.log(run).events)
            is_running = was_running and result.status == "error"
            reply = replies.of_result(result, state.task, is_running=is_running)
            return replies.fitted({**reply, "diff": run_store.diff(state)} if diff else reply)

    async def _finish(self, job: Job, context: Call) -> Json:
        await self._wait(job, context)
        return replies.fitted(_result(job))

    async def _wait(self, job: Job, context: Call) -> bool:
        try:
            has_ended = await job.wait(lambda n, step: context.report_progress(n, message=step))
        except asyncio.CancelledError:
            # No client's time-out comes this early, so it is the user who wants it stopped.
            job.cancel.set()
            self._jobs.forget(job)
            raise
        if has_ended:
            self._jobs.forget(job)
        return has_ended

    def _readable(self, repo: str) -> Path:
        root = self._terms.project.root
        path = (root / repo).resolve()
        if path.is_relative_to(root):
            return path
        with self._terms.open() as run_store:
            state = service.Contest(run_store.journal).read()
        if state.begun and path == Path(state.rules.repo).resolve():
            return path
        raise UsageError(f"{path} is outside the project", "The user can run `arena trace --repo`")


def _result(job: Job) -> Json:
    if not job.future.done():
        raise UsageError("This is still going", "Call again with the same arguments to wait for it")
    return job.future.result()


def _stands(run_store: RunStore, run: str) -> bool:
    """Tell whether a run that asked still waits, or has the verdict that the answer led to."""
    events = run_store.journal.log(run).events
    return (
        bool(events)
        and events[-1].kind != UserAnswered.EVENT
        and (run_store.is_running(run) or run_store.result(run).status != "error")
    )


def _watch(job: Job) -> Watch:
    def on_event(event: Event, _: RunState) -> None:
        if event.kind == Began.EVENT:
            began = event.read(Began)
            job.steps.append(f"{event.run}, round {began.round}: {began.step} {began.who}".strip())

    return Watch(on_event=on_event, cancel=job.cancel)
