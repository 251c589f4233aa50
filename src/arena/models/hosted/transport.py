"""One HTTP exchange, under a total deadline.

It goes through no maker's SDK: importing one takes as long as all the rest of a small run, and it
would add only headers. The tests compare each request with the SDK's own.
"""

import json
import threading
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from arena.core.errors import Cancelled, ProviderError
from arena.core.text import one_line
from arena.models.errors import Transient
from arena.models.hosted import status
from arena.models.hosted.endpoint import Endpoint
from arena.models.wire import encode
from arena.system.http import open_client
from arena.system.waiting import abandoned, wait_for

if TYPE_CHECKING:
    import httpx2

_LARGEST_REPLY = 32 * 2**20
_CONNECT_SECONDS = 10.0
_HEADERS = {"accept": "application/json", "content-type": "application/json", "user-agent": "arena"}


class Transport:
    def __init__(self, endpoint: Endpoint, headers: Mapping[str, str], seconds: float) -> None:
        self._endpoint = endpoint
        # A server that checks no key may still insist on being sent one.
        key = {"authorization": f"Bearer {endpoint.key or 'none'}"}
        self._headers = {**_HEADERS, **key, **headers, **dict(endpoint.headers)}
        self._seconds = seconds
        self._lock = threading.Lock()
        self._client: httpx2.Client | None = None

    def client(self) -> "httpx2.Client":
        with self._lock:
            self._client = self._client or open_client(
                self._endpoint.url, self._seconds, connect=_CONNECT_SECONDS, headers=self._headers
            )
            return self._client

    def post(self, path: str, body: dict[str, Any]) -> Any:
        exchange = partial(self._exchange, self.client(), path, encode(body))
        try:
            code, headers, data = wait_for(exchange, seconds=self._seconds)
        except TimeoutError:
            raise self._late() from None
        text = data.decode("utf-8-sig", "replace")
        if code >= 300:
            raise status.failure(self._endpoint, code, headers, text)
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            raise self.unreadable(text) from None
        if isinstance(value, dict) and (error := value.get("error")):
            # A gateway that has already sent 200 reports the real status in the body.
            inner = error.get("code") if isinstance(error, dict) else None
            code = inner if isinstance(inner, int) and 400 <= inner < 600 else 502
            raise status.failure(self._endpoint, code, headers, text)
        return value

    def unreadable(self, text: str) -> Transient:
        shown = one_line(self._endpoint.redact(text[:10_000]), 80) or "nothing"
        return Transient(
            f"{self._endpoint.spec} sent no chat reply, but: {shown}",
            f"Check that {self._endpoint.address} is the address of the API",
            tries=3,
        )

    def _exchange(
        self, client: "httpx2.Client", path: str, content: bytes
    ) -> tuple[int, dict[str, str], bytes]:
        import httpx2

        try:
            with client.stream("POST", self._endpoint.url + path, content=content) as response:
                return response.status_code, dict(response.headers), self._read(response)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            raise self._broken(error) from None

    def _read(self, response: "httpx2.Response") -> bytes:
        data = bytearray()
        for chunk in response.iter_bytes():
            data += chunk
            if abandoned():
                raise Cancelled
            if len(data) > _LARGEST_REPLY:
                raise ProviderError(
                    f"{self._endpoint.spec} sent a reply without end", "Check the server"
                )
        return bytes(data)

    def _broken(self, error: BaseException) -> Transient:
        import httpx2

        if isinstance(error, httpx2.ReadTimeout):
            return self._late()
        endpoint = self._endpoint
        why = one_line(endpoint.redact(str(error))) or type(error).__name__
        if not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            return Transient(f"The connection to {endpoint.address} broke: {why}", "Try again")
        remedy = "Check the address and the network, and that the server is running"
        if endpoint.provider == "ollama":
            remedy = "Start it with `ollama serve`, or set OLLAMA_HOST"
        return Transient(f"Cannot reach {endpoint.address}: {why}", remedy, tries=3)

    def _late(self) -> Transient:
        return Transient(
            f"{self._endpoint.spec} did not finish its reply within {self._seconds:g} s",
            "Raise `request_timeout`, or try again later",
        )
