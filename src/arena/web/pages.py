"""Serves the board's pages."""

from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import RedirectResponse, Response

from arena.contest import service
from arena.contest.team.board import Board
from arena.engine.storage.run_store import RunStore
from arena.feedback import training
from arena.journal.views.stats import compute
from arena.web import changes, runs
from arena.web.context import Opened, RunId
from arena.web.sheet import Sheet
from arena.web.viewer import page

router = APIRouter(include_in_schema=False)
_ROWS, _CHARTED_RUNS = 30, 40


def _frame(run_store: RunStore, run: str | None = None) -> dict[str, str]:
    """Return what every page needs. Call it before reading content, to miss no change."""
    return {
        "project": run_store.project.root.name,
        "version": changes.version(run_store, run),
        "events": f"/api/events?run={run}" if run else "/api/events",
    }


@router.get("/")
def run_list(request: Request, run_store: Opened, before: float | None = None) -> Response:
    frame = _frame(run_store)
    rows = runs.listed(run_store, _ROWS + 1, before)
    older = rows[_ROWS - 1].started if len(rows) > _ROWS else None
    return page(request, "runs", frame=frame, rows=rows[:_ROWS], older=older, before=before)


@router.get("/runs/{run}")
def run_page(
    request: Request, run_store: Opened, found: RunId, round: int | None = None
) -> Response:
    def address(path: str) -> str:
        return f"/runs/{found}/files/{quote(path, errors='replace')}"

    # A live page fetches its own address again, and `last` may name another run by then.
    if request.path_params["run"] != found:
        return RedirectResponse(request.url.replace(path=f"/runs/{found}"), 303)
    frame = _frame(run_store, found)
    return page(request, "run", frame=frame, sheet=Sheet(run_store, found, round), address=address)


@router.get("/runs/{run}/files/{path:path}")
def run_file(run_store: Opened, found: RunId, path: str) -> Response:
    """Serve a picture, or else plain text: nothing that a candidate made may run."""
    data = runs.read_file(run_store, runs.audited_state(run_store, found)[0], path)
    if data is None:
        raise HTTPException(404, f"Run {found} has no such file on this machine.")
    kind = "image/png" if data.startswith(runs.PNG) else "text/plain"
    return Response(data, media_type=kind, headers={"Content-Security-Policy": "sandbox"})


@router.get("/stats")
def statistics(request: Request, run_store: Opened) -> Response:
    frame = _frame(run_store)
    recent = run_store.journal.summaries(_CHARTED_RUNS)[::-1]
    return page(
        request, "stats", frame=frame, stats=compute(run_store.journal.summaries()), recent=recent
    )


@router.get("/lessons")
def lessons(request: Request, run_store: Opened) -> Response:
    frame = _frame(run_store)
    records = {record.name: record for record in compute(run_store.journal.summaries()).lessons}
    return page(
        request, "lessons", frame=frame, lessons=training.lessons(run_store), records=records
    )


@router.get("/contest")
def contest(request: Request, run_store: Opened) -> Response:
    """Show the contest or, on a board that only hosts a team, the team's progress."""
    frame = _frame(run_store)
    overview, hosted = service.read(run_store.journal), Board(run_store.journal).view()
    team = hosted if hosted.members else overview.team if overview else None
    return page(request, "contest", frame=frame, overview=overview, team=team)
