"""Puts the board's routes together behind its guard."""

from collections.abc import Callable
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from arena.core.errors import ArenaError, CannotJudge, UsageError
from arena.engine.storage.run_store import RunStore
from arena.web import api, pages, team
from arena.web.guard import Guard
from arena.web.viewer import problem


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
    app.state.run_store, app.state.stopping = run_store, stopping
    # This only puts the scheme into the OpenAPI document. The guard enforces it.
    app.include_router(api.router, dependencies=[Depends(HTTPBearer(auto_error=False))])
    app.include_router(pages.router)
    app.include_router(team.router(run_store.journal))
    app.exception_handler(ArenaError)(_failed)
    app.exception_handler(HTTPException)(_refused)
    app.exception_handler(RequestValidationError)(_malformed)
    app.add_middleware(Guard, token=token)
    return app


def _failed(request: Request, error: ArenaError) -> Response:
    is_usage, is_obstacle = isinstance(error, UsageError), isinstance(error, CannotJudge)
    return problem(request, 400 if is_usage else 503 if is_obstacle else 409, str(error))


def _refused(request: Request, error: HTTPException) -> Response:
    return problem(request, error.status_code, error.detail)


def _malformed(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    place = " ".join(part for part in first["loc"] if isinstance(part, str))
    return problem(request, 422, f"{place}: {first['msg']}. See /api/openapi.json.")
