"""Sends each request and records the response. Runs in the sandbox."""

import contextlib
import http.client
import json
import signal
import time
from collections.abc import Iterator
from http.cookies import CookieError, SimpleCookie
from typing import Any
from urllib.parse import quote

from arena.checks.builtin.service.saved import fill, pick
from arena.checks.builtin.serving import Job, Server, answer

MAX_BODY_BYTES = 2_000_000


def main() -> None:
    answer(_send_all)


def _send_all(job: Job) -> Job:
    server = Server(job["serve"], job["port"], job["max_wait"])
    saved: dict[str, Any] = {}
    cookies = SimpleCookie()
    responses = []
    for request in job["request"]:
        began = time.monotonic()
        try:
            with _limit(request["timeout"]):
                response = _send(server.origin, fill(request, saved), cookies)
        except (OSError, ValueError, http.client.HTTPException) as error:
            response = {"error": str(error) or type(error).__name__}
        responses.append({**response, "saved": dict(saved), "seconds": time.monotonic() - began})
        saved |= pick(response.get("body", ""), request["save"])
    return {"responses": responses, "server_output": server.output}


@contextlib.contextmanager
def _limit(seconds: float) -> Iterator[None]:
    """Limit the whole exchange, since a body that trickles in defeats a socket's time-out."""

    def expire(*_: object) -> None:
        raise TimeoutError(f"timed out after {seconds:g} s")

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _send(origin: str, request: Job, cookies: SimpleCookie) -> Job:
    """Send one request to the candidate's server, with no proxy and no redirects."""
    headers, body = {}, request["body"]
    if "json" in request:
        headers["content-type"], body = "application/json", json.dumps(request["json"])
    if jar := "; ".join(f"{name}={c.coded_value}" for name, c in cookies.items() if c.value):
        headers["cookie"] = jar
    headers |= {name.lower(): str(value) for name, value in request["headers"].items()}
    path = quote(str(request["path"]), safe="%/:?@!$&'()*+,;=")
    with contextlib.closing(http.client.HTTPConnection(origin.removeprefix("http://"))) as link:
        sent = {name: value.encode() for name, value in headers.items()}
        link.request(request["method"], path, None if body is None else str(body).encode(), sent)
        response = link.getresponse()
        data = response.read(MAX_BODY_BYTES + 1)
    if len(data) > MAX_BODY_BYTES:
        raise ValueError(f"the body is longer than {MAX_BODY_BYTES:,} bytes")
    if response.length:
        raise ValueError(f"the body ends {response.length} bytes early")
    for cookie in response.headers.get_all("set-cookie", []):
        with contextlib.suppress(CookieError):
            cookies.load(cookie.partition(";")[0])
    try:
        text = data.decode(response.headers.get_content_charset("utf-8"), "replace")
    except LookupError:
        text = data.decode(errors="replace")
    received = {name.lower(): response.getheader(name) for name in response.headers}
    return {"status": response.status, "headers": received, "body": text}
