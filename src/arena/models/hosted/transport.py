"""Carries the requests of the makers' SDKs, so that one set of rules holds for all of them.

An SDK reads keys and headers from the environment, waits without end on keep-alive lines, and
takes plain JSON for an empty stream. Each call has a thread and an event loop of its own, so this
transport may block, and can share one pool of connections among them.
"""

import codecs
import itertools
import json
import re
import time
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import httpx2

from arena.core.errors import ArenaError, Cancelled, ProviderError
from arena.core.text import one_line
from arena.models.errors import Transient
from arena.models.hosted.endpoint import Endpoint
from arena.models.hosted.status import Rejection
from arena.system.http import open_client
from arena.system.waiting import abandoned

_LARGEST_REPLY = 128 * 2**20
_CONNECT_SECONDS = 10.0
_SDK_HEADERS = ("accept", "content-type", "anthropic-version", "anthropic-beta")
_KEEP_ALIVE = re.compile(rb'^(?::.*|event: *ping|data: *\{"type": *"(?:ping|keepalive)".*)', re.M)


@dataclass
class Exchange:
    """One request, and what came of it. An SDK would hide a failure inside one of its own."""

    edit: Callable[[dict[str, Any]], dict[str, Any]]
    sent: dict[str, Any] = field(default_factory=dict)
    failure: ArenaError | Rejection | None = None
    # The server may have begun to work on it, and so may bill it.
    is_billable: bool = False
    # The reply, where it came as one piece of JSON and not as a stream.
    whole: bytes | None = None
    # The last bytes of the reply.
    tail: bytes = b""


current: ContextVar[Exchange] = ContextVar("exchange")


class NotStreamed(Exception):
    """Ends the SDK's reading, so that `Exchange.whole` can be read in another way."""


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, endpoint: Endpoint, seconds: float) -> None:
        self._endpoint, self._seconds = endpoint, seconds
        headers = {"user-agent": "arena", **endpoint.credentials}
        self._client = open_client(
            endpoint.url, seconds, connect=_CONNECT_SECONDS, headers=headers, auth=endpoint.login
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        exchange = current.get()
        if (whole := exchange.whole) is not None:
            kind = "text/event-stream" if whole.startswith(b"data:") else "application/json"
            return httpx2.Response(200, headers={"content-type": kind}, content=whole)
        exchange.sent, exchange.failure = exchange.edit(json.loads(await request.aread())), None
        chunks = self._chunks(request, exchange)
        start = b""
        for chunk in chunks:
            if start := (start + chunk).removeprefix(codecs.BOM_UTF8).lstrip():
                break
        if isinstance(rejection := exchange.failure, Rejection):
            return httpx2.Response(rejection.status, text=rejection.body)
        if re.match(rb"[:dier]", start):
            headers = {"content-type": "text/event-stream"}
            return httpx2.Response(200, headers=headers, stream=_Stream(start, chunks))
        exchange.whole = start + b"".join(chunks)
        raise NotStreamed

    def _chunks(self, request: httpx2.Request, exchange: Exchange) -> Generator[bytes, None, None]:
        headers = {name: request.headers[name] for name in _SDK_HEADERS if name in request.headers}
        body = json.dumps(exchange.sent, ensure_ascii=False).encode(errors="replace")
        try:
            with self._client.stream("POST", request.url, headers=headers, content=body) as reply:
                exchange.is_billable = reply.status_code < 300
                if exchange.is_billable:
                    yield from self._while_alive(reply, exchange)
                else:
                    text = b"".join(self._while_alive(reply, exchange)).decode(errors="replace")
                    exchange.failure = Rejection(reply.status_code, dict(reply.headers), text)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            exchange.is_billable |= isinstance(error, httpx2.ReadTimeout)
            exchange.failure = self._broken(error)
            raise exchange.failure from None
        except ArenaError as error:
            exchange.failure = error
            raise

    def _while_alive(self, reply: httpx2.Response, exchange: Exchange) -> Iterator[bytes]:
        size, progressed = 0, time.monotonic()
        for chunk in reply.iter_bytes():
            if abandoned():
                raise Cancelled
            if (size := size + len(chunk)) > _LARGEST_REPLY:
                spec = self._endpoint.spec
                raise ProviderError(f"{spec} sent a reply without end", "Check the server")
            if _KEEP_ALIVE.sub(b"", chunk).strip():
                progressed, exchange.tail = time.monotonic(), (exchange.tail + chunk)[-200:]
            elif time.monotonic() - progressed > self._seconds:
                raise self._idle()
            yield chunk

    def _broken(self, error: BaseException) -> Transient:
        if isinstance(error, httpx2.ReadTimeout):
            return self._idle()
        endpoint = self._endpoint
        why = one_line(endpoint.redact(str(error))) or type(error).__name__
        if not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            return Transient(f"The connection to {endpoint.address} broke: {why}", "Try again")
        remedy = "Check the address and the network, and that the server is running"
        if endpoint.provider == "ollama":
            remedy = "Start it with `ollama serve`, or set OLLAMA_HOST"
        return Transient(f"Cannot reach {endpoint.address}: {why}", remedy, tries=3)

    def _idle(self) -> Transient:
        return Transient(
            f"{self._endpoint.spec} sent no more of its reply within {self._seconds:g} s",
            "Raise `request_timeout`, or try again later",
            tries=2,
        )


class _Stream(httpx2.AsyncByteStream):
    def __init__(self, start: bytes, rest: Generator[bytes, None, None]) -> None:
        self._start, self._rest = start, rest

    async def __aiter__(self) -> AsyncIterator[bytes]:
        # A server may end its last event with the connection, and not with a blank line.
        for chunk in itertools.chain([self._start], self._rest, [b"\n\n"]):
            yield chunk

    async def aclose(self) -> None:
        self._rest.close()
