"""Admits only this machine's browser or scripts to the board, and only with the token."""

import hmac
import re

from fastapi import Request
from fastapi.responses import JSONResponse, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arena.messages import message
from arena.web import rendering, team
from arena.web.viewer import language, problem

LARGEST_REQUEST = 64 * 1024
# Any port will do, since a tunnel may use another. It is the name that DNS rebinding needs.
_LOOPBACK = r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?"
_READING = ("GET", "HEAD")
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    """Checks each request's host, origin, token and size.

    It sets no cookie, which a browser would send to every server on the machine. The pages keep
    the token in local storage, which is apart for each port.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A team's members come through a proxy, with tokens of their own.
        is_team = scope["path"].startswith(f"{team.PREFIX}/")
        refusal = None if is_team else self._refusal(Request(scope))
        await (refusal or self._app)(scope, receive, _with_headers(send))

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        host, origin = headers.get("host", ""), headers.get("origin")
        if not re.fullmatch(_LOOPBACK, host, re.ASCII | re.IGNORECASE):
            return JSONResponse({"detail": "The board answers only as localhost."}, 403)
        if origin is not None and origin != f"http://{host}":
            return JSONResponse({"detail": "The board answers only its own pages."}, 403)
        if not (self._has_bearer(request) or self._has_link(request)):
            return problem(request, 401, message(language(request), "board.needs_token"))
        if "transfer-encoding" in headers:
            return JSONResponse({"detail": "Send the body with a Content-Length."}, 411)
        if int(headers.get("content-length", "0")) > LARGEST_REQUEST:
            limit = LARGEST_REQUEST // 1024
            said = message(language(request), "board.request_too_large", limit=limit)
            return problem(request, 413, said)
        return None

    def _has_bearer(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and _same(given.strip(), self._token)

    def _has_link(self, request: Request) -> bool:
        query = request.query_params
        has_key = _same(query.get("key", ""), file_key(self._token, request.scope["path"]))
        has_token = _same(query.get("token", ""), self._token)
        return request.method in _READING and (has_key or has_token)


def file_key(token: str, path: str) -> str:
    """Make a key that reads one path and nothing else, for a picture or a log."""
    return hmac.new(token.encode(), path.encode(errors="replace"), "sha256").hexdigest()[:32]


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _with_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.setdefault("Content-Security-Policy", rendering.policy())
            for name, value in _HEADERS.items():
                headers.append(name, value)
        await send(message)

    return sending
