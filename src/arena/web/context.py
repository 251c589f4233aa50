"""Gives the routes the project's run store, and the run that a path names."""

from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request

from arena.core.errors import UsageError
from arena.engine.storage.run_store import RunStore


def _run_store(request: Request) -> RunStore:
    run_store: RunStore = request.app.state.run_store
    return run_store


Opened = Annotated[RunStore, Depends(_run_store)]


def find_run(
    run_store: Opened, run: Annotated[str, Path(description="An id, a unique prefix, or `last`.")]
) -> str:
    try:
        return run_store.journal.find(run)
    except UsageError as error:
        raise HTTPException(404, str(error)) from None


RunId = Annotated[str, Depends(find_run)]
