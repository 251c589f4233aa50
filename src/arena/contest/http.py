"""Sends JSON requests that are never repeated, never redirected, and end on time."""

import json
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from arena.core.errors import SetupError, UsageError
from arena.core.text import one_line
from arena.system.http import open_client
from arena.system.waiting import wait_for

if TYPE_CHECKING:
    import httpx2


class NotDelivered(SetupError):
    """The request certainly had no effect."""


class Unanswered(SetupError):
    """The request may have had its effect."""


class Remote:
    def __init__(self, url: str, seconds: float) -> None:
        self.url = url
        self._seconds = seconds

    def call(
        self, method: str, path: str, headers: dict[str, str], body: object = None
    ) -> tuple[int, Any]:
        """Return the status and the JSON value, which is None for any other kind of reply."""
        import httpx2

        client = self._client
        headers = {"Content-Type": "application/json", "Accept": "application/json", **headers}
        content = None if body is None else json.dumps(body).encode()
        try:
            response = wait_for(
                lambda: client.request(method, self.url + path, headers=headers, content=content),
                seconds=self._seconds,
            )
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise NotDelivered(
                f"Cannot reach {self.url}: {one_line(str(error))}", "Check that it is running"
            ) from None
        except (TimeoutError, httpx2.HTTPError) as error:
            why = one_line(str(error)) or f"nothing came in {self._seconds:g} s"
            raise Unanswered(f"{self.url} did not answer: {why}", "Check the server") from None
        try:
            return response.status_code, json.loads(response.content)
        except (ValueError, RecursionError):
            return response.status_code, None

    @cached_property
    def _client(self) -> "httpx2.Client":
        import httpx2

        return open_client(
            self.url,
            self._seconds,
            connect=self._seconds / 2,
            # Loading certificates takes longer than a request, and plain HTTP has no use for them.
            verify=urlsplit(self.url).scheme == "https",
            # A kept connection that has died would turn "not sent" into "not known".
            limits=httpx2.Limits(max_keepalive_connections=0),
        )


def checked_url(text: str, flag: str) -> str:
    url = text.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        sound = False
    if not sound or parts.query or parts.fragment or len(url.split()) > 1:
        raise UsageError(
            f"{flag} is not a plain URL", "Write it as https://HOST or http://HOST:PORT"
        )
    if parts.username or parts.password:
        raise UsageError(f"{flag} holds a credential", "Give tokens in the environment")
    return url


def token_from(variable: str, what: str) -> str:
    token = os.environ.get(variable, "").strip()
    if not token or not token.isascii() or not token.isprintable():
        raise UsageError(f"{variable} holds no token", f"Set it to {what}")
    return token
