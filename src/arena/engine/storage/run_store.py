"""Reads, publishes and cancels a project's runs."""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

from arena.core.errors import UsageError
from arena.core.events import Applied, Concluded, Stopped
from arena.core.facts import UserAnswered
from arena.core.record import Event, latest, records
from arena.core.result import Result
from arena.core.text import printable
from arena.engine.storage.bundles import TreeTransfer, fetch_files, trees_named
from arena.journal import receipt
from arena.journal.journal import Journal
from arena.journal.log import Log
from arena.journal.opening import open_journal
from arena.journal.views import whiteboard
from arena.journal.views.run_state import RunState
from arena.settings import Home, Settings, load
from arena.system import secrets
from arena.system.files import write_whole
from arena.system.locks import is_locked, locked, try_lock
from arena.workspace import reading
from arena.workspace.project import Project
from arena.workspace.store import Store
from arena.workspace.transaction import recover

WHITEBOARD, PATCH, RECEIPT = "WHITEBOARD.md", "change.patch", "receipt.json"


class RunStore:
    """Opens recorded runs. It loads no model or check, so that reading commands start quickly."""

    def __init__(
        self,
        project: Project,
        home: Home,
        local: Settings,
        *,
        create: bool,
        journal: Journal | None = None,
    ) -> None:
        self.project, self.home = project, home
        # This machine's own settings, with none of the project's.
        self.local = local
        # The settings of runs recorded here and not yet begun, before the journal masked them.
        self.unmasked: dict[str, dict[str, Any]] = {}
        self.journal: Journal = journal or open_journal(project, local, home, create=create)

    @classmethod
    def open(cls, path: Path | None = None, *, create: bool = False) -> Self:
        """Open the project's runs, once what a killed `apply` left is finished or undone."""
        project, home = Project.find(path or Path.cwd()), Home.find()
        run_store = cls(project, home, load({}, home=home, root=project.root), create=create)
        if said := recover(project, run_store.record_applied):
            print(f"arena: {printable(said)}", file=sys.stderr)
        return run_store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.journal.close()

    def log(self, name: str) -> Log:
        """Open the audited chain of the run that an id, a prefix or `last` names."""
        return self.journal.log(self.journal.find(name))

    def result(self, name: str) -> Result:
        return self.publish(self.log(name))

    def publish(self, log: Log) -> Result:
        """Write the run's files from its record, and give its result with their paths."""
        state, folder = RunState(log.events), self.project.run_folder(log.run)
        self._write_patch(state)
        self.write_whiteboard(state)
        if state.dispatched:
            fetch_files(self.journal.database, log.events, folder)
        result = replace(
            state.result or self._unfinished(state), whiteboard=str(folder / WHITEBOARD)
        )
        if state.judgements:
            word = state.judgements[-1]
            result = replace(
                result, accepted=word.accepted, rejection=None if word.accepted else word.reason
            )
        if (folder / PATCH).exists():
            result = replace(result, patch=str(folder / PATCH))
        if not state.concluded:
            return result
        if not (folder / RECEIPT).exists():
            event = next(event for event in log.events if event.kind == Concluded.EVENT)
            write_whole(folder / RECEIPT, receipt.issue(event, self.journal.keys))
        return replace(result, receipt=str(folder / RECEIPT))

    def write_whiteboard(self, state: RunState) -> None:
        folder = self.project.run_folder(state.run)
        text = whiteboard.render(state, has_patch=(folder / PATCH).exists())
        write_whole(folder / WHITEBOARD, text.encode(errors="replace"))

    def _write_patch(self, state: RunState) -> None:
        """A run that paused may go on to another tree, so its patch is written anew."""
        file = self.project.run_folder(state.run) / PATCH
        if state.tree in ("", state.base):
            file.unlink(missing_ok=True)
        elif not (state.concluded and file.with_name(RECEIPT).exists() and file.exists()):
            store = self.store(state)
            if not store.is_too_large(state.base, state.tree):
                patch = store.patch(state.base, state.tree)
                is_approved = state.result and state.result.status == "approved"
                if is_approved or not secrets.is_added_by(patch):
                    write_whole(file, patch)

    def store(self, state: RunState) -> Store:
        """Open the store that holds the run's trees, fetching those that a worker made."""
        store = Store(self.project)
        if self.local.journal_url and state.was_dispatched:
            transfer = TreeTransfer(self.journal.database, store)
            for tree in trees_named(self.journal.events(state.run)):
                transfer.fetch(tree)
        return store

    def diff(self, state: RunState) -> str:
        """Show the delivered change or, while the run goes on, the latest candidate's."""
        trees = [turn.proposed.tree for turn in state.rounds if turn.proposed]
        tree = state.tree or (trees or [state.base])[-1]
        return reading.diff(self.store(state), state.base, tree) if tree != state.base else ""

    def record_applied(self, by_run: Mapping[str, Applied]) -> None:
        """Add to each run's chain what reached the user's files, unless it is there already."""
        for run, applied in by_run.items():
            log = self.journal.log(run)
            if log.events:
                log.append_after(partial(_unless_latest, applied))

    def is_settled(self, run: str) -> bool:
        """Tell whether resuming the run as it is would change nothing."""
        events = self.journal.log(run).events
        result = RunState(events).result
        if result is None or result.status == "error":
            return False
        since = takewhile(lambda event: event.kind != Stopped.EVENT, reversed(events))
        answered = {answer.question for answer in records(since, UserAnswered)}
        return not (result.questions and answered >= {one.id for one in result.questions})

    def cancel(self, name: str) -> bool:
        """Ask whichever process works on the run to stop. False if none does."""
        run = self.journal.find(name)
        if is_locked(self._lock(run)):
            write_whole(self.cancel_file(run), b"")
            return True
        return self.recall(run, "Interrupted.")

    def recall(self, run: str, why: str) -> bool:
        """Take a run from the fleet. Its worker can write no more, sees that, and stops."""

        def choose(events: Sequence[Event]) -> Stopped | None:
            state = RunState(events)
            is_out = state.dispatched and not state.result
            return Stopped(result=replace(self._unfinished(state), message=why)) if is_out else None

        return self._is_out(run) and self.journal.log(run).append_after(choose) is not None

    def cancel_file(self, run: str) -> Path:
        return self.project.run_folder(run) / "cancel"

    def is_running(self, run: str) -> bool:
        """Tell whether the run is going on, on this machine or on the fleet."""
        return is_locked(self._lock(run)) or self._is_out(run)

    def _is_out(self, run: str) -> bool:
        last = self.journal.database.query(
            "SELECT kind FROM events WHERE run = ? AND kind IN"
            " ('dispatched', 'resumed', 'stopped', 'verdict') ORDER BY seq DESC LIMIT 1",
            run,
        )
        return last == [("dispatched",)]

    def _lock(self, run: str) -> Path:
        return self.project.run_folder(run) / "lock"

    @contextlib.contextmanager
    def owning(self, run: str) -> Iterator[None]:
        """Lock the run, so that one process at a time works on it."""
        lock = self._lock(run)
        lock.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            if not stack.enter_context(try_lock(lock)):
                if is_locked(lock):
                    raise UsageError(f"Run {run} is still going", "Wait for it, or stop it")
                # Another process was only testing the lock.
                stack.enter_context(locked(lock))
            self.cancel_file(run).unlink(missing_ok=True)
            yield

    def _unfinished(self, state: RunState) -> Result:
        key = "run.still_going" if self.is_running(state.run) else "run.cut_short"
        return Result(
            run=state.run,
            status="error",
            reason="environment",
            message=state.task.say(key),
            tier=state.tier,
            usage=state.usage,
        )


def _unless_latest(applied: Applied, events: Sequence[Event]) -> Applied | None:
    return None if latest(events, Applied) == applied else applied
