"""Gives the routes the project's run store, and the run that a path names."""

import threading
from typing import Annotated

from fastapi import Depends, Path, Request

from arena.core.errors import UsageError
from arena.core.text import one_line
from arena.engine.storage.run_store import RunStore
from arena.web.problems import Refusal


class CurrentStore:
    """Opens the journal again when its file is deleted or replaced under a running board."""

    def __init__(self, run_store: RunStore) -> None:
        self._run_store, self._lock = run_store, threading.Lock()
        self._file = self._identity()

    def __call__(self) -> RunStore:
        with self._lock:
            if (file := self._identity()) != self._file:
                # Requests in flight may still use the old one, which closes when they let it go.
                old = self._run_store
                self._run_store = RunStore(old.project, old.home, old.local, create=False)
                self._file = file
            return self._run_store

    def _identity(self) -> int | None:
        try:
            return (self._run_store.project.state / "journal.db").stat().st_ino
        except FileNotFoundError:
            return None


def _run_store(request: Request) -> RunStore:
    run_store: RunStore = request.app.state.current_store()
    return run_store


Opened = Annotated[RunStore, Depends(_run_store)]


def find_run(
    run_store: Opened, run: Annotated[str, Path(description="An id, a unique prefix, or `last`.")]
) -> str:
    try:
        return run_store.journal.find(run)
    except UsageError:
        raise Refusal(404, "board.no_such_run", run=one_line(run, 60)) from None


RunId = Annotated[str, Depends(find_run)]
