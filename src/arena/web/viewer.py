"""Answers a request in its reader's language and colours."""

import re

from fastapi import Request
from fastapi.responses import HTMLResponse, JSONResponse, Response

from arena.core.text import printable
from arena.messages import Language
from arena.web import team
from arena.web.rendering import render


def language(request: Request) -> Language:
    """Return the reader's chosen language, or else the first of the two that the browser lists."""
    wishes = f"{request.cookies.get('arena-language', '')},{request.headers.get('accept-language')}"
    first = re.search(r"(?:^|,)\s*(en|zh)\b", wishes.lower())
    return "zh" if first and first[1] == "zh" else "en"


def page(request: Request, name: str, status: int = 200, **values: object) -> HTMLResponse:
    theme = request.cookies.get("arena-theme")
    theme = theme if theme in ("light", "dark") else None
    return HTMLResponse(render(name, language(request), served=True, theme=theme, **values), status)


def problem(request: Request, status: int, text: str) -> Response:
    """Report an error as a page for a person, or as JSON for a program."""
    message = printable(text)
    response: Response
    if request.method == "POST" or request.scope["path"].startswith(("/api/", f"{team.PREFIX}/")):
        response = JSONResponse({"detail": message}, status)
    else:
        response = page(request, "problem", status, code=status, message=message)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
