"""What the routes are handed: the project's archive, and the run that a path names."""

from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request

from arena.core.errors import UsageError
from arena.engine.archive import Archive


def _archive(request: Request) -> Archive:
    archive: Archive = request.app.state.archive
    return archive


Opened = Annotated[Archive, Depends(_archive)]


def find_run(
    archive: Opened, run: Annotated[str, Path(description="An id, a unique prefix, or `last`.")]
) -> str:
    try:
        return archive.journal.find(run)
    except UsageError as error:
        raise HTTPException(404, str(error)) from None


RunId = Annotated[str, Depends(find_run)]
