"""Defines the tools that an agent can call. A method's docstring is its description."""

import asyncio
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import Context

from arena.contest import service
from arena.core.budget import Usage
from arena.core.codec import dump
from arena.core.errors import UsageError
from arena.core.events import Began
from arena.core.record import Event
from arena.core.task import Task
from arena.core.text import excerpt
from arena.engine.context import Watch
from arena.engine.execution import execute
from arena.engine.storage.run_store import RunStore
from arena.feedback import training
from arena.journal.views.run_state import RunState
from arena.mcp.terms import Terms
from arena.trace.repository import Repository
from arena.trace.trace import trace

Json = dict[str, Any]
_DIFF_CHARACTERS = 40_000


class Tools:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms

    async def verify(self, context: Context[Any, Any], task: str = "") -> Json:
        """Judge the working tree, untracked files too, against the base that the user fixed.

        Runs the user's checks in a sandbox and looks for tampering with them. `task` says what the
        change is meant to do. Unless `status` is "approved", mend the `findings` and call again.
        """
        return await self._judge(self._terms.verify, task, context)

    async def run(self, context: Context[Any, Any], task: str) -> Json:
        """Have the user's solver do `task` on a private copy of the working tree, and judge it.

        May take minutes and spend the user's budget. No file of the project changes: the result
        names a patch, which the user can take with `arena apply RUN`.
        """
        if "ARENA_ROUND" in os.environ:
            cause = "This agent already works inside a run, and another would escape its budget"
            raise UsageError(cause, "Do the task yourself")
        return await self._judge(self._terms.run, task, context)

    def show(self, run: str = "last", diff: bool = False) -> Json:
        """Give a run's result. `run` is an id, a unique prefix or "last". `diff` adds its diff."""
        with self._terms.open() as run_store:
            result = run_store.result(run)
            if not diff:
                return result.to_json()
            change = run_store.diff(RunState(run_store.log(result.run).events))
            return {**result.to_json(), "diff": excerpt(change, _DIFF_CHARACTERS)}

    def reject(self, run: str, reason: str) -> Json:
        """Record that a run's work is wrong, in a sentence or two that say why.

        The reason becomes a lesson for later reviews, so use this only for a fault that the user
        has named or that you have shown.
        """
        with self._terms.open() as run_store:
            taught: Json = dump(training.reject(run_store, run, reason))
            return taught

    def trace(self, fix: str, baseline: str = "", blind: bool = False, repo: str = ".") -> Json:
        """Trace the fault that commit `fix` mends to its lines, its origin and its CWE class.

        Reads git history only. `baseline` gives the lines as they stand in that revision. `blind`
        ignores origins that the fix names. `repo` is a folder in the project, or the contest's.
        """
        repository = Repository(self._readable(repo), self._terms.home)
        found = trace(repository, fix, baseline=baseline or None, blind=blind)
        return {**found.as_json(), "usage": dump(Usage())}

    def propose_candidate(
        self, fix: str, why: str = "", location: str = "", origin: str = "", cwe: str = ""
    ) -> Json:
        """Put the commit `fix` first in line for the contest's workers. Nothing is submitted.

        Optional answers, which the workers check against git: `location` as FILE:LINE at the
        baseline, `origin` as the commit that brought the fault in, `cwe` as "CWE-125".
        """
        answers = {"location": location, "origin": origin, "cwe": cwe}
        with self._terms.open() as run_store:
            found: Json = dump(
                service.propose(run_store.journal, fix, by="mcp", why=why, **answers)
            )
            return found

    async def _judge(
        self, record: Callable[[RunStore, Task], str], task: str, context: Context[Any, Any]
    ) -> Json:
        loop, steps = asyncio.get_running_loop(), itertools.count(1)

        def on_event(event: Event, _: RunState) -> None:
            if event.kind == Began.EVENT and not loop.is_closed():
                began = event.read(Began)
                message = f"{event.run}, round {began.round}: {began.step} {began.who}".strip()
                report = context.report_progress(next(steps), message=message)
                asyncio.run_coroutine_threadsafe(report, loop)

        def work() -> Json:
            with self._terms.open(create=True) as run_store:
                return execute(run_store, record(run_store, Task.of(task)), watch=watch).to_json()

        watch = Watch(on_event=on_event)
        try:
            return await asyncio.to_thread(work)
        finally:
            # A client that cancels the call, or goes away, must not leave a run spending.
            watch.cancel.set()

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
