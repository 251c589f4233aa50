"""One HTTP exchange through the maker's SDK, under a total deadline."""

import json
import threading
from typing import Any

from arena.core.errors import Cancelled, ProviderError, SetupError
from arena.core.text import one_line
from arena.models import status
from arena.models.endpoint import Endpoint
from arena.models.errors import Transient
from arena.models.waiting import abandoned, wait_for
from arena.models.wire import encode

_LARGEST_REPLY = 32 * 2**20
_CONNECT_SECONDS = 10.0
_NEUTRAL_HEADERS = ("accept", "content-type", "user-agent")


class Transport:
    """Uses the SDK's plain `post`: its typed resources would cost import time and add nothing."""

    def __init__(self, endpoint: Endpoint, seconds: float) -> None:
        self._endpoint = endpoint
        self._seconds = seconds
        self._lock = threading.Lock()
        self._sdk: Any = None
        self._client: Any = None
        self._headers: dict[str, Any] = {}

    def prepare(self) -> None:
        with self._lock:
            if self._client is None:
                self._connect()

    def post(self, path: str, body: dict[str, Any]) -> Any:
        self.prepare()
        try:
            code, headers, data = wait_for(
                lambda: self._exchange(path, encode(body)), seconds=self._seconds
            )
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

    def _connect(self) -> None:
        import httpx2

        endpoint = self._endpoint
        try:
            # No proxy can reach this machine's loopback, and a redirect could carry the key off.
            http = httpx2.Client(trust_env=not endpoint.on_this_machine, follow_redirects=False)
        except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
            raise SetupError(
                f"The proxy or certificate settings are unusable ({type(error).__name__})",
                "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE",
            ) from None
        options: dict[str, Any] = {
            # Given no key, an SDK would look for one of its own.
            "api_key": endpoint.key or "none",
            "base_url": endpoint.url,
            "max_retries": 0,
            "timeout": httpx2.Timeout(self._seconds, connect=_CONNECT_SECONDS),
            "http_client": http,
        }
        if endpoint.provider == "anthropic":
            import anthropic

            self._sdk, self._client = anthropic, anthropic.Anthropic(**options)
            return
        import openai

        client = openai.OpenAI(**options)
        if endpoint.provider != "openai":
            # The SDK fills headers from OPENAI_* variables, which are not for other providers.
            names = [n for n in client.default_headers if n.lower() not in _NEUTRAL_HEADERS]
            self._headers = {n: openai.Omit() for n in names if n.lower() != "authorization"}
            self._headers["Authorization"] = f"Bearer {options['api_key']}"
        self._sdk, self._client = openai, client

    def _exchange(self, path: str, content: bytes) -> tuple[int, dict[str, str], bytes]:
        import httpx2

        try:
            response = self._client.post(
                path,
                cast_to=httpx2.Response,
                content=content,
                options={"headers": self._headers},
                stream=True,
            )
            return response.status_code, dict(response.headers), self._read(response)
        except self._sdk.APIStatusError as error:
            return error.status_code, dict(error.response.headers), error.response.content
        except self._sdk.APIConnectionError as error:
            raise self._broken(error.__cause__ or error) from None
        except httpx2.HTTPError as error:
            raise self._broken(error) from None

    def _read(self, response: Any) -> bytes:
        data = bytearray()
        try:
            for chunk in response.iter_bytes():
                data += chunk
                if abandoned():
                    raise Cancelled
                if len(data) > _LARGEST_REPLY:
                    raise ProviderError(
                        f"{self._endpoint.spec} sent a reply without end", "Check the server"
                    )
        finally:
            response.close()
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
