"""Serves the JSON API, whose values are those that the commands print with `--json`."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse

from arena.core.result import Listing, Result
from arena.core.text import printable
from arena.engine.storage.run_store import RunStore
from arena.feedback import training
from arena.web import changes, runs
from arena.web.context import Opened, RunId, find_run
from arena.web.problems import Refusal

router = APIRouter(prefix="/api", generate_unique_id_function=lambda route: route.name)


@dataclass(frozen=True)
class Rejection:
    reason: str


@router.get("/runs")
def list_runs(
    run_store: Opened,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    before: Annotated[float | None, Query(gt=0, description="A run's `started`.")] = None,
) -> list[Listing]:
    """As `arena list`, newest first. A status may also be `running` or `altered`."""
    return [Listing.of(row) for row in runs.listed(run_store, limit, before)]


@router.get("/runs/{run}")
def show_run(run_store: Opened, found: RunId) -> Result:
    """As `arena show`."""
    return run_store.result(found)


@router.post("/runs/{run}/accept", status_code=204)
def accept_run(run_store: Opened, found: RunId) -> None:
    """As `arena accept`. It changes no file: `arena apply` does."""
    _require_verdict(run_store, found)
    training.accept(run_store, found)


@router.post("/runs/{run}/reject")
def reject_run(run_store: Opened, found: RunId, rejection: Rejection) -> training.Teaching:
    """As `arena reject`. The reason becomes a lesson for the reviewer who missed it."""
    if not (reason := printable(rejection.reason).strip()):
        raise Refusal(400, "board.reason_is_empty")
    if len(reason) > training.MAX_REASON:
        raise Refusal(400, "board.reason_too_long", limit=training.MAX_REASON)
    _require_verdict(run_store, found)
    return training.reject(run_store, found, rejection.reason)


@router.post("/runs/{run}/cancel", status_code=204)
def cancel_run(run_store: Opened, found: RunId) -> None:
    """Ask the run to stop. `arena resume` takes it up again."""
    if not run_store.cancel(found):
        raise Refusal(409, "board.not_running", run=found)


@router.get("/events", response_class=StreamingResponse)
def follow(request: Request, run_store: Opened, run: str | None = None) -> StreamingResponse:
    """Server-sent events: one at once, and one whenever `run`, or else anything, has changed."""
    found = find_run(run_store, run) if run else None
    events = changes.stream(request.app.state.current_store, found, request.app.state.stopping)
    return StreamingResponse(events, media_type="text/event-stream")


def _require_verdict(run_store: RunStore, run: str) -> None:
    if not runs.audited_state(run_store, run)[0].concluded:
        raise Refusal(400, "board.no_verdict_yet", run=run)
