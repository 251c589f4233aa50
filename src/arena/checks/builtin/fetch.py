"""Fetches the text of a cited page, outside the sandbox since checks have no network."""

import contextlib
import html.parser
import http.client
import ipaddress
import re
import socket
import time
import urllib.request
from urllib.parse import quote, urljoin, urlsplit

from arena.core.errors import UsageError
from arena.core.text import one_line, printable
from arena.formats.encoding import decode
from arena.settings import Settings
from arena.system.waiting import wait_for

MAX_BYTES = 2_000_000
MAX_SECONDS = 20.0
_MAX_REDIRECTS = 5
_REMEDY = "Cite a page that opens, or save its text in the project"
_UNSEEN = ("script", "style", "template", "svg")
_INLINE = "a abbr b bdi cite code em i kbd mark q s small span strong time u wbr"


class FetchError(UsageError):
    """Says that a page gave no text. `status` is the server's answer, if there was one."""

    def __init__(self, url: str, why: str, status: int | None = None) -> None:
        super().__init__(f"{one_line(url)} could not be fetched: {one_line(why)}", _REMEDY)
        self.why = one_line(why)
        self.status = status


def fetch_text(url: str, settings: Settings, *, seconds: float = MAX_SECONDS) -> str:
    """Fetch the visible text of the page's first `MAX_BYTES`, within `seconds` in all."""
    if not settings.allow_fetch:
        raise UsageError(
            f"{one_line(url)} was not fetched, since fetching is off",
            "Set `allow_fetch = true` in your own settings",
        )
    deadline = time.monotonic() + seconds
    try:
        # No socket's time-out covers a name look-up, or headers that come a byte at a time.
        return wait_for(lambda: _follow(url, settings, deadline), seconds=seconds)
    except TimeoutError:
        raise FetchError(url, f"timed out after {seconds:g} s") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise FetchError(url, str(getattr(error, "reason", error))) from None


def may_reach(address: str, *, loopback: bool, private: bool) -> bool:
    """Refuse addresses that only this machine can reach, since a model chooses the URL."""
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    if ip.is_loopback:
        return loopback
    special = ip.is_link_local or ip.is_multicast or ip.is_unspecified
    return not special and (ip.is_global or private)


def _follow(cited: str, settings: Settings, deadline: float) -> str:
    url, local = cited, urlsplit(cited).hostname in ("localhost", "127.0.0.1", "::1")
    for _ in range(_MAX_REDIRECTS + 1):
        if why := _refusal(url, local, settings):
            raise FetchError(cited, why)
        with _open(url, local, deadline) as response:
            if 300 <= response.status < 400 and (target := response.getheader("Location")):
                url = urljoin(url, target)
            elif response.status >= 300:
                raise FetchError(cited, f"status {response.status}", response.status)
            else:
                return _text(cited, response, deadline)
    raise FetchError(cited, "too many redirects")


def _refusal(url: str, local: bool, settings: Settings) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return "only http and https addresses are fetched"
    # Behind a proxy, only the proxy can look the name up.
    with contextlib.suppress(socket.gaierror):
        for *_, address in socket.getaddrinfo(parts.hostname, parts.port, type=socket.SOCK_STREAM):
            if not may_reach(str(address[0]), loopback=local, private=settings.allow_network):
                return f"{parts.hostname} is not a public address"
    return ""


def _open(url: str, local: bool, deadline: float) -> http.client.HTTPResponse:
    """Open one URL and follow no redirect, so that the caller can judge each hop."""
    opener = urllib.request.OpenerDirector()
    opener.addheaders = [("User-Agent", "arena"), ("Accept", "text/html, text/*, */*;q=0.1")]
    opener.add_handler(urllib.request.ProxyHandler({} if local else None))
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    opener.add_handler(urllib.request.UnknownHandler())
    parts = urlsplit(url)
    path, query = (quote(part, safe="%/:?@!$&'()*+,;=") for part in (parts.path, parts.query))
    plain = parts._replace(path=path, query=query, fragment="").geturl()
    response: http.client.HTTPResponse = opener.open(
        plain, timeout=max(deadline - time.monotonic(), 0.01)
    )
    return response


def _text(url: str, response: http.client.HTTPResponse, deadline: float) -> str:
    kind = response.headers.get_content_type()
    if not re.search(r"^text/|json|xml", kind):
        raise FetchError(url, f"it is {kind}, not text", response.status)
    data = bytearray()
    while len(data) < MAX_BYTES and (chunk := response.read1(MAX_BYTES - len(data))):
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
        data += chunk
    text = _decoded(bytes(data), response.headers.get_content_charset())
    return printable(visible_text(text) if "html" in kind else text)


def _decoded(data: bytes, charset: str | None) -> str:
    declared = re.search(rb"""<meta[^>]+charset=["']?([\w-]+)""", data[:2000], re.IGNORECASE)
    if charset := charset or (declared[1].decode() if declared else None):
        with contextlib.suppress(LookupError):
            return data.decode(charset, "replace")
    # The cut may have split a character.
    return data.decode(errors="replace") if len(data) == MAX_BYTES else decode(data)


def visible_text(page: str) -> str:
    """Extract an HTML page's words, with a line for each block."""
    reader = _Reader()
    reader.feed(page.replace("<![", "<!"))
    reader.close()
    lines = (" ".join(line.split()) for line in "".join(reader.parts).split("\0"))
    return "\n".join(filter(None, lines))


class _Reader(html.parser.HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._edge(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._edge(tag, -1)

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(data)

    def _edge(self, tag: str, step: int) -> None:
        if tag in _UNSEEN:
            self._hidden = max(0, self._hidden + step)
        elif tag not in _INLINE.split():
            self.parts.append("\0")
