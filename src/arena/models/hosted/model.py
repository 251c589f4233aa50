"""Answers requests with a model behind an HTTP API."""

import threading
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from arena.core.chat import Abilities, Reply, Request
from arena.core.errors import ProviderError, UsageError
from arena.models import abilities
from arena.models.errors import CallFailed
from arena.models.hosted import catalog, dialect, ollama, status
from arena.models.hosted.dialect import Dialect
from arena.models.hosted.endpoint import ELSEWHERE, Endpoint
from arena.models.tokens import Tokens
from arena.settings import Settings
from arena.settings.models import SeatSettings

if TYPE_CHECKING:
    import httpx2
    from pydantic_ai.models import Model

_THINKING_TOKENS = 8000
# Threads that import the same packages at once can see each other's modules half made.
_importing = threading.Lock()


class Hosted:
    def __init__(self, endpoint: Endpoint, own: SeatSettings, settings: Settings) -> None:
        self.spec = endpoint.spec
        key = f"key from {endpoint.key_variable}" if endpoint.key else "no key"
        self.description = f"{endpoint.spec} at {endpoint.address}, {key}"
        # Calls with the same address share this many places; see retry.py.
        self.shares = (endpoint.address, settings.provider_concurrency)
        self._endpoint, self._own, self._settings = endpoint, own, settings
        self._dialect = dialect.expected(endpoint, own)
        self._thinks = False
        self._clients: dict[Dialect, Model] = {}
        if settings.require_price and catalog.cost(endpoint, settings.prices, Tokens()) is None:
            raise UsageError(
                f"No price is known for {self.spec}, so the limit on cost could not hold",
                f'Add [prices."{self.spec}"] to your own settings, with `input` and `output` in '
                "dollars for a million tokens, or limit the run with --max-tokens instead",
            )

    @cached_property
    def abilities(self) -> Abilities:
        endpoint = self._endpoint
        small = self._is_small()
        guessed = Abilities(
            self._own.context_tokens or self._window(),
            tools=not (small and endpoint.provider == "ollama"),
            vision=endpoint.api in ("anthropic", "gemini") or abilities.sees(endpoint.model),
            small=small,
        )
        return abilities.overridden(guessed, self._own)

    def prepare(self) -> None:
        self._client(self._dialect)

    def complete(self, request: Request) -> Reply:
        if not self.abilities.vision and any(message.images for message in request.messages):
            raise ProviderError(
                f"{self.spec} is not known to read images", "Set `vision = true` if it does"
            )
        reply = self._ask(request)
        has_only_thought = reply.cut_off and not (reply.text.strip() or reply.message.tool_calls)
        if has_only_thought and self.abilities.small and not self._thinks:
            self._thinks = True
            if self._limit(request) > request.max_tokens:
                again = self._ask(request)
                return replace(again, usage=reply.usage + again.usage)
        return reply

    def _limit(self, request: Request) -> int:
        """Raise the reply's limit for a small model that thinks before it answers."""
        if not self._thinks or self.abilities.reply_tokens:
            return request.max_tokens
        longer = min(request.max_tokens + _THINKING_TOKENS, self.abilities.context_tokens // 3)
        return max(request.max_tokens, longer)

    def _ask(self, request: Request) -> Reply:
        request, tried = replace(request, max_tokens=self._limit(request)), [self._dialect]
        while isinstance(outcome := self._try(request, tried), Dialect):
            tried.append(outcome)
        # Only a concession that worked is worth keeping for later calls.
        self._dialect = tried[-1]
        return outcome

    def _try(self, request: Request, tried: list[Dialect]) -> Reply | Dialect:
        """Make one call. If the server turns it down unbilled, give another dialect to try."""
        spoken, client = tried[-1], self._client(tried[-1])
        from arena.models.hosted.call import Call

        limit = min(request.max_tokens, spoken.longest_reply or request.max_tokens)
        request = replace(request, max_tokens=limit)
        call = Call(self._endpoint, spoken, client, self._own, self._settings.prices, request)
        try:
            return call.make()
        except status.Rejection as rejection:
            other = dialect.amended(spoken, rejection, call.exchange.sent, limit, self._own)
            if other and other not in tried and not call.response.parts:
                return other
            failure = status.failure(self._endpoint, rejection)
            if isinstance(failure, CallFailed) and call.response.parts:
                failure.usage = call.usage
            raise failure from None

    @property
    def _is_own_ollama(self) -> bool:
        endpoint = self._endpoint
        is_here = endpoint.host != ELSEWHERE and not catalog.is_rented(endpoint)
        return endpoint.provider == "ollama" and is_here

    def _is_small(self) -> bool:
        billions = abilities.billions(self._endpoint.model)
        if billions is None and self._own.small is None and self._is_own_ollama:
            billions = ollama.billions(self._endpoint, self._settings.request_timeout)
        return billions is not None and billions < abilities.SMALL_BILLIONS

    def _window(self) -> int:
        endpoint = self._endpoint
        if self._is_own_ollama:
            return ollama.window(endpoint, self._settings.request_timeout)
        return catalog.window(endpoint) or (200_000 if endpoint.api == "anthropic" else 128_000)

    def _client(self, spoken: Dialect) -> "Model":
        with _importing:
            if spoken not in self._clients:
                from arena.models.hosted import call, clients  # noqa: F401

                self._clients[spoken] = clients.open_client(self._endpoint, spoken, self._http)
            return self._clients[spoken]

    @cached_property
    def _http(self) -> "httpx2.AsyncClient":
        import httpx2

        from arena.models.hosted.transport import Transport

        transport = Transport(self._endpoint, self._settings.request_timeout)
        return httpx2.AsyncClient(transport=transport, trust_env=False, timeout=None)
