"""The board's pages."""

from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import RedirectResponse, Response

from arena.contest import service
from arena.contest.team.board import Board
from arena.engine import training
from arena.engine.archive import Archive
from arena.journal.views.stats import compute
from arena.web import changes, runs
from arena.web.context import Opened, RunId
from arena.web.sheet import Sheet
from arena.web.viewer import page

router = APIRouter(include_in_schema=False)
_ROWS, _CHARTED_RUNS = 30, 40


def _frame(archive: Archive, run: str | None = None) -> dict[str, str]:
    """Taken before the page's content, so that a change in between is not missed."""
    return {
        "project": archive.project.root.name,
        "version": changes.version(archive, run),
        "events": f"/api/events?run={run}" if run else "/api/events",
    }


@router.get("/")
def run_list(request: Request, archive: Opened, before: float | None = None) -> Response:
    frame = _frame(archive)
    rows = runs.listed(archive, _ROWS + 1, before)
    older = rows[_ROWS - 1].started if len(rows) > _ROWS else None
    return page(request, "runs", frame=frame, rows=rows[:_ROWS], older=older, before=before)


@router.get("/runs/{run}")
def run_page(request: Request, archive: Opened, found: RunId, round: int | None = None) -> Response:
    def address(path: str) -> str:
        return f"/runs/{found}/files/{quote(path, errors='replace')}"

    # A live page fetches its own address again, and `last` may name another run by then.
    if request.path_params["run"] != found:
        return RedirectResponse(request.url.replace(path=f"/runs/{found}"), 303)
    frame = _frame(archive, found)
    return page(request, "run", frame=frame, sheet=Sheet(archive, found, round), address=address)


@router.get("/runs/{run}/files/{path:path}")
def run_file(archive: Opened, found: RunId, path: str) -> Response:
    """A picture, or else plain text: nothing that a candidate made may run in the browser."""
    data = runs.read_file(archive, runs.story_of(archive, found)[0], path)
    if data is None:
        raise HTTPException(404, f"Run {found} has no such file on this machine.")
    kind = "image/png" if data.startswith(runs.PNG) else "text/plain"
    return Response(data, media_type=kind, headers={"Content-Security-Policy": "sandbox"})


@router.get("/stats")
def statistics(request: Request, archive: Opened) -> Response:
    frame = _frame(archive)
    recent = archive.journal.summaries(_CHARTED_RUNS)[::-1]
    return page(request, "stats", frame=frame, stats=compute(archive.journal), recent=recent)


@router.get("/lessons")
def lessons(request: Request, archive: Opened) -> Response:
    frame = _frame(archive)
    records = {record.name: record for record in compute(archive.journal).lessons}
    return page(request, "lessons", frame=frame, lessons=training.lessons(archive), records=records)


@router.get("/contest")
def contest(request: Request, archive: Opened) -> Response:
    """A board that only hosts a team has the team's progress and no contest of its own."""
    frame = _frame(archive)
    overview, hosted = service.read(archive.journal), Board(archive.journal).view()
    team = hosted if hosted.members else overview.team if overview else None
    return page(request, "contest", frame=frame, overview=overview, team=team)
