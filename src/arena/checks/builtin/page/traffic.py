"""Records a page's requests and errors while it loads. Runs in the sandbox."""

import html
import re
import time
from urllib.parse import unquote, urlsplit

from playwright.sync_api import ConsoleMessage, Page, Request, Response, Route

from arena.checks.builtin.line import LOOPBACK
from arena.checks.builtin.markdown import in_frame

_ICON = r"/(favicon[^/]*|apple-touch-icon[^/]*)$"
# The request itself is reported, with its address.
_ECHO = "Failed to load resource"
_FOR_LACK_OF_SCRIPT = r"is not defined|dynamically imported module|of undefined|is not a function"
_FOR_LACK_OF_DATA = r"Failed to fetch|Network ?Error"
_MAX_KEPT = 50


class Traffic:
    def __init__(self, page: Page, origin: str, allow_network: bool) -> None:
        self.outside: dict[str, str] = {}
        # How often the window has set out for a document.
        self.navigations = 0
        self.has_scripts = False
        self._errors: dict[str, str] = {}
        self._failed: dict[str, tuple[str, str]] = {}
        self._pending: set[Request] = set()
        self._page = page
        self._origin = origin
        page.on("console", self._on_console)
        page.on("pageerror", lambda e: self._on_error(f"{e.name}: {e.message}", e.stack or ""))
        page.on("request", self._on_request)
        page.on("requestfinished", lambda request: self._pending.discard(request))
        page.on("requestfailed", self._on_failure)
        page.on("response", self._on_response)
        if not allow_network:
            page.context.route(is_outside, self._refuse)

    def settle(self, limit: float = 3.0) -> None:
        """Wait for a quiet moment. A stream or a long poll never ends, hence the limit."""
        deadline, quiet = time.monotonic() + limit, 0
        while quiet < 3 and time.monotonic() < deadline:
            self._page.wait_for_timeout(50)
            busy = any(request.resource_type != "eventsource" for request in self._pending)
            quiet = 0 if busy else quiet + 1

    def await_navigation(self, count: int, limit: float) -> None:
        deadline = time.monotonic() + limit
        while self.navigations == count and time.monotonic() < deadline:
            self._page.wait_for_timeout(50)

    def has_failed(self, url: str) -> bool:
        return self._name(url) in self._failed

    def faults(self) -> list[dict[str, str]]:
        found = [
            {"kind": "request", "what": url, "detail": why, "resource": resource}
            for url, (why, resource) in self._failed.items()
        ]
        for text, place in self._errors.items():
            kind = "excused" if self._is_excused(text) else "console"
            found.append({"kind": kind, "what": text, "place": place})
        return found[:_MAX_KEPT]

    def _is_excused(self, error: str) -> bool:
        """Tell whether an outside host that could not be reached would explain the error."""
        kinds = set(self.outside.values())
        return bool(
            ("script" in kinds and re.search(_FOR_LACK_OF_SCRIPT, error))
            or (kinds & {"fetch", "xhr"} and re.search(_FOR_LACK_OF_DATA, error))
            or ("WebSocket" in error and any(map(is_outside, re.findall(r"wss?://\S+", error))))
        )

    def _on_request(self, request: Request) -> None:
        self._pending.add(request)
        self.has_scripts |= request.resource_type == "script"
        self.navigations += self._is_navigation(request)

    def _is_navigation(self, request: Request) -> bool:
        return request.is_navigation_request() and request.frame == self._page.main_frame

    def _refuse(self, route: Route) -> None:
        """Block an outside request. A redirect there ends on a page that names the host."""
        if not self._is_navigation(request := route.request):
            route.abort("internetdisconnected")
            return
        self.outside[request.url[:200]] = request.resource_type
        body = in_frame(f"<h1>→ {html.escape(request.url)}</h1>", request.url)
        route.fulfill(body=body, content_type="text/html")

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type == "error" and not message.text.startswith(_ECHO):
            at = message.location
            self._on_error(message.text, f"{at['url']}:{at['lineNumber'] + 1}:0")

    def _on_error(self, text: str, stack: str) -> None:
        place = re.search(re.escape(self._origin) + r"/(\S+?:\d+):\d+", stack)
        self._errors.setdefault(self._short(text)[:300], unquote(place[1]) if place else "")

    def _on_response(self, response: Response) -> None:
        if response.status >= 400:
            self._blame(response.request, str(response.status))

    def _on_failure(self, request: Request) -> None:
        self._pending.discard(request)
        # A page may cancel its own request, as players and live reloads do.
        if request.failure != "net::ERR_ABORTED":
            self._blame(request, request.failure or "")

    def _blame(self, request: Request, why: str) -> None:
        if is_outside(request.url):
            self.outside[request.url[:200]] = request.resource_type
        elif not re.search(_ICON, urlsplit(request.url).path):
            self._failed.setdefault(self._name(request.url), (why, request.resource_type))

    def _name(self, url: str) -> str:
        return unquote(self._short(url))[:200]

    def _short(self, text: str) -> str:
        """Remove the origin, since the port differs between runs and a fault must keep its id."""
        return text.replace(self._origin, "")


def is_outside(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme in ("http", "https", "ws", "wss") and parts.hostname not in LOOPBACK
