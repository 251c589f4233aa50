"""Serves the board's pages."""

from functools import partial
from urllib.parse import quote

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse, Response

from arena.contest import service
from arena.contest.team.board import Board
from arena.engine.storage.run_store import RunStore
from arena.journal.views.stats import compute
from arena.roles import lessons as lesson_files
from arena.roles.library import Library, working_files
from arena.web import changes, runs
from arena.web.contest import answer_of
from arena.web.context import Opened, RunId
from arena.web.inbox import FILTERS, Inbox
from arena.web.problems import Refusal
from arena.web.sheet import Sheet
from arena.web.viewer import language, page

router = APIRouter(include_in_schema=False)
_CHARTED_RUNS = 40


def _frame(run_store: RunStore, run: str | None = None) -> dict[str, str]:
    """Return what every page needs. Call it before reading content, to miss no change."""
    return {
        "project": run_store.project.root.name,
        "version": changes.version(run_store, run),
        "events": f"/api/events?run={run}" if run else "/api/events",
    }


@router.get("/")
def run_list(
    request: Request, run_store: Opened, q: str = "", show: str = "", before: float | None = None
) -> Response:
    """Show the inbox or, with a search or a filter, one list."""
    frame, inbox = _frame(run_store), Inbox(run_store, q)
    show = show if show in FILTERS else "all" if q.strip() or before else ""
    groups = [inbox.page(show, before)] if show else inbox.groups()
    chosen = {"search": q, "show": show, "before": before}
    return page(request, "runs", 200, frame=frame, inbox=inbox, groups=groups, **chosen)


@router.get("/runs/{run}")
def run_page(
    request: Request, run_store: Opened, found: RunId, round: int | None = None
) -> Response:
    def address(path: str) -> str:
        whole = f"/runs/{found}/files/{path}"
        return f"{quote(whole, errors='replace')}?key={request.app.state.file_key(whole)}"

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
        raise Refusal(404, "board.no_such_file", run=found)
    kind = "image/png" if data.startswith(runs.PNG) else "text/plain"
    return Response(data, media_type=kind, headers={"Content-Security-Policy": "sandbox"})


@router.get("/stats")
def statistics(request: Request, run_store: Opened) -> Response:
    frame, rows = _frame(run_store), run_store.journal.summaries()
    stats, names = compute(rows, language(request)), _role_names(request, run_store)
    recent = rows[:_CHARTED_RUNS][::-1]
    return page(request, "stats", frame=frame, stats=stats, recent=recent, names=names)


@router.get("/lessons")
def lessons(request: Request, run_store: Opened) -> Response:
    frame, names = _frame(run_store), _role_names(request, run_store)
    records = {record.name: record for record in compute(run_store.journal.summaries()).lessons}
    files, faults = lesson_files.readable(working_files(run_store.project.root))
    known = {"lessons": lesson_files.load(files), "faults": faults, "records": records}
    return page(request, "lessons", 200, frame=frame, names=names, **known)


def _role_names(request: Request, run_store: RunStore) -> dict[str, str]:
    """Name the built-in roles for the reader. Any other goes by its id."""
    roles = Library.load(run_store.home, {}).own()
    return {role.id: role.name_in(language(request)) for role in roles}


@router.get("/contest")
def contest(request: Request, run_store: Opened) -> Response:
    """Show the contest or, on a board that only hosts a team, the team's progress."""
    frame = _frame(run_store)
    overview, hosted = service.read(run_store.journal), Board(run_store.journal).view()
    team = hosted if hosted.members else overview.team if overview else None
    shown = {"overview": overview, "team": team, "answer_of": partial(answer_of, overview)}
    return page(request, "contest", 200, frame=frame, **shown)
