"""Admits only this machine's browser or scripts to the board, and only with the token."""

import hmac
import re
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import JSONResponse, RedirectResponse, Response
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
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        # Browsers send a cookie to every port of a host, so it must not be the token itself.
        self._pass = hmac.new(token.encode(), b"cookie", "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if scope["path"].startswith(f"{team.PREFIX}/"):
            # Members come through a proxy, with tokens of their own and never by cookie.
            await self._app(scope, receive, _with_headers(send, {}))
        elif refusal := self._refusal(request):
            await refusal(scope, receive, _with_headers(send, {}))
        elif self._has_link(request):
            cookie = f"{_cookie_name(request)}={self._pass}; Path=/; HttpOnly; SameSite=Lax"
            is_browser = request.headers.get("sec-fetch-mode") == "navigate"
            answer = _without_token(request) if is_browser else self._app
            await answer(scope, receive, _with_headers(send, {"Set-Cookie": cookie}))
        else:
            await self._app(scope, receive, _with_headers(send, {}))

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        host, origin = headers.get("host", ""), headers.get("origin")
        if not re.fullmatch(_LOOPBACK, host, re.ASCII | re.IGNORECASE):
            return JSONResponse({"detail": "The board answers only as localhost."}, 403)
        if origin is not None and origin != f"http://{host}":
            return JSONResponse({"detail": "The board answers only its own pages."}, 403)
        if not (self._has_bearer(request) or self._has_link(request) or self._has_cookie(request)):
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
        given = request.query_params.get("token", "")
        return request.method in _READING and _same(given, self._token)

    def _has_cookie(self, request: Request) -> bool:
        """Check the cookie. A browser names its origin too, for anything but a plain read."""
        is_own = request.method in _READING or "origin" in request.headers
        return is_own and _same(request.cookies.get(_cookie_name(request), ""), self._pass)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _cookie_name(request: Request) -> str:
    """Name the cookie after the port, so that two projects' boards can be open at once."""
    return "arena-" + request.headers["host"].rpartition(":")[2].strip("]")


def _without_token(request: Request) -> Response:
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
    path = "/" + quote(request.scope["path"].lstrip("/"))
    return RedirectResponse(f"{path}?{query}" if query else path, 303)


def _with_headers(send: Send, more: dict[str, str]) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.setdefault("Content-Security-Policy", rendering.policy())
            for name, value in {**_HEADERS, **more}.items():
                headers.append(name, value)
        await send(message)

    return sending
