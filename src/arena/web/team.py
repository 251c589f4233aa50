"""Serves team progress over HTTP. Each member has a token, from `arena contest member add`."""

from collections.abc import Callable
from functools import lru_cache, partial

import msgspec
from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from arena.contest.team.board import Board
from arena.contest.team.progress import CLAIM_SECONDS, Ask
from arena.core.codec import dump
from arena.journal.journal import Journal

PREFIX = "/team"
# Enough to claim half a million commits at once.
_LARGEST_REQUEST = 16 * 2**20


def router(journal: Callable[[], Journal], *, claim_seconds: float = CLAIM_SECONDS) -> APIRouter:
    """Build the routes under `PREFIX`. They check their own tokens, and admit only members."""
    board_of = lru_cache(maxsize=1)(partial(Board, claim_seconds=claim_seconds))
    routes = APIRouter(prefix=PREFIX, include_in_schema=False)

    def board() -> Board:
        return board_of(journal())

    async def member_of(request: Request) -> str:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        member = await run_in_threadpool(board().identify, token.strip())
        if member is None or scheme.lower() != "bearer":
            raise HTTPException(401, "Give a member's token", {"WWW-Authenticate": "Bearer"})
        return member

    @routes.get("/progress")
    async def progress(request: Request) -> JSONResponse:
        await member_of(request)
        return JSONResponse(dump(await run_in_threadpool(board().view)))

    @routes.post("/exchange")
    async def exchange(request: Request) -> JSONResponse:
        member = await member_of(request)
        try:
            ask = msgspec.json.decode(await _body(request), type=Ask)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise HTTPException(422, str(error)) from None
        return JSONResponse(dump(await run_in_threadpool(board().exchange, member, ask)))

    return routes


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LARGEST_REQUEST:
            raise HTTPException(413, "The request is too large")
    return bytes(body)
