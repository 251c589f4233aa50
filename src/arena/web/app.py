"""Puts the board's routes together behind its guard."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from arena.core.errors import ArenaError
from arena.engine.storage.run_store import RunStore
from arena.web import actions, api, pages, problems, team
from arena.web.context import CurrentStore
from arena.web.guard import Guard, file_key
from arena.web.problems import Refusal
from arena.web.viewer import language, problem


def create(run_store: RunStore, token: str, stopping: Callable[[], bool]) -> FastAPI:
    """Build the app. Event streams end once `stopping` is true, so that the server can stop."""
    app = FastAPI(
        title="Arena",
        version=version("arena-harness"),
        openapi_url="/api/openapi.json",
        # Both would load their scripts from another host.
        docs_url=None,
        redoc_url=None,
    )
    app.state.current_store = current_store = CurrentStore(run_store)
    app.state.stopping, app.state.file_key = stopping, partial(file_key, token)
    # This only puts the scheme into the OpenAPI document. The guard enforces it.
    app.include_router(api.router, dependencies=[Depends(HTTPBearer(auto_error=False))])
    app.include_router(pages.router)
    app.include_router(actions.router)
    app.include_router(team.router(lambda: current_store().journal))
    app.exception_handler(Refusal)(_refused)
    app.exception_handler(ArenaError)(_failed)
    app.exception_handler(HTTPException)(_unrouted)
    app.exception_handler(RequestValidationError)(_malformed)
    app.add_middleware(Guard, token=token)
    return app


def _refused(request: Request, refusal: Refusal) -> Response:
    return problem(request, refusal.status, problems.worded(refusal, language(request)))


def _failed(request: Request, error: ArenaError) -> Response:
    return _refused(request, problems.of_error(error))


def _unrouted(request: Request, error: HTTPException) -> Response:
    if error.status_code in (404, 405):
        return _refused(request, Refusal(error.status_code, "board.no_such_page"))
    return problem(request, error.status_code, error.detail)


def _malformed(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    place = " ".join(part for part in first["loc"] if isinstance(part, str))
    return _refused(request, Refusal(422, "board.malformed", place=place, detail=first["msg"]))
