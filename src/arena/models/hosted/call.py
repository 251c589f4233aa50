"""Makes one request through pydantic-ai, and says what came of it."""

import asyncio
import json
import logging
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai import direct
from pydantic_ai.exceptions import ContentFilterError, ModelAPIError, UserError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model

from arena.core.budget import Usage
from arena.core.chat import Message, Reply, Request
from arena.core.errors import ProviderError
from arena.core.text import one_line
from arena.models import prompt, tokens
from arena.models.errors import CallFailed, Refused, Transient
from arena.models.hosted import catalog, parameters, status, transport
from arena.models.hosted.dialect import Dialect
from arena.models.hosted.endpoint import Endpoint
from arena.models.hosted.history import History
from arena.settings import Price
from arena.settings.models import SeatSettings

# The libraries' advice is meant for programmers, and would be stray lines in Arena's output.
warnings.filterwarnings("ignore", module=r"(pydantic_ai|pydantic|anthropic|openai|google)\b")
warnings.filterwarnings("ignore", module=r"arena\.models\.hosted|contextlib", category=UserWarning)
logging.getLogger("google_genai").setLevel(logging.ERROR)

_UNFINISHED = ("error", "insufficient_system_resource", "network_error", "abort")
_FILTERED = ("sensitive", "refusal", "safety")
_CUT_OFF = ("model_length", "max_tokens", "model_context_window_exceeded")


@dataclass
class Call:
    endpoint: Endpoint
    dialect: Dialect
    client: Model
    own: SeatSettings
    prices: Mapping[str, Price]
    request: Request
    exchange: transport.Exchange = field(init=False)
    # As much of the reply as has come.
    response: ModelResponse = field(default_factory=lambda: ModelResponse([]))

    def __post_init__(self) -> None:
        self.exchange = transport.Exchange(
            lambda body: parameters.edited(
                body, self.request, self.endpoint, self.dialect, self.own
            )
        )

    def make(self) -> Reply:
        """Raises `Rejection` for an error of the server's, which the caller may give way to."""
        try:
            message = asyncio.run(self._ask())
            self._require_finished()
        except CallFailed as failure:
            failure.usage = self.usage if self.exchange.is_billable else None
            raise
        cut_off = self.response.finish_reason == "length" or self._reason in _CUT_OFF
        was_cut = tokens.prompt_was_cut(self.request, self._reported.input)
        return Reply(message, self.usage, cut_off, was_cut)

    @property
    def usage(self) -> Usage:
        parts = self.response.parts
        written = "".join(str(getattr(p, "content", None) or getattr(p, "args", "")) for p in parts)
        used = tokens.estimated(self.request, self._reported, written)
        cost = catalog.cost(self.endpoint, self.prices, used)
        return Usage(1, used.input, used.output, cost, used.cache_read)

    @property
    def _reported(self) -> tokens.Tokens:
        usage = self.response.usage
        read, written = tokens.count(usage.input_tokens), tokens.count(usage.output_tokens)
        cached = min(read, tokens.count(usage.cache_read_tokens))
        return tokens.Tokens(read, written, cached, tokens.count(usage.cache_write_tokens))

    @property
    def _details(self) -> dict[str, Any]:
        return self.response.provider_details or {}

    @property
    def _reason(self) -> str:
        """The provider's own word for why the reply ended."""
        return str(self._details.get("finish_reason") or "").lower()

    async def _ask(self) -> Message:
        history = History(self.endpoint, self.dialect, self.client.system)
        request, dialect = self.request, self.dialect
        asked = parameters.tools_and_format(request, dialect, self.client)
        messages = request.messages
        if request.schema is not None and asked.output_object is None:
            messages = prompt.asking_for_json(messages, request.schema)
        if "system" in dialect.refuses:
            messages = prompt.without_system(messages)
        history.fill(prompt.alternating(messages), request.tools)
        options: dict[str, Any] = {
            "model": self.client,
            "messages": history.messages,
            "model_settings": parameters.model_settings(request, dialect, self.own),
            "model_request_parameters": asked,
            "instrument": False,
        }
        transport.current.set(self.exchange)
        try:
            await self._read(options)
            return history.reply(self.response)
        # A server that is not what it claims to be can break an SDK's reader in any way.
        except Exception as error:
            raise self.exchange.failure or self._explained(error) from None

    async def _read(self, options: dict[str, Any]) -> None:
        try:
            await self._stream(options)
        except Exception:
            if self.exchange.whole is None:
                raise
            await self._read_whole(self.exchange.whole, options)
        if self.dialect.api == "chat":
            from arena.models.hosted import chat_api

            chat_api.lift_extras(self.response)

    async def _stream(self, options: dict[str, Any]) -> None:
        async with direct.model_request_stream(**options) as stream:
            try:
                async for _ in stream:
                    pass
            finally:
                self.response = stream.get()

    async def _read_whole(self, body: bytes, options: dict[str, Any]) -> None:
        """Hand the library the reply that has come already. Nothing is sent again."""
        value = json.loads(body.decode(errors="replace"))
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict) and first.get("error"):
            self.exchange.is_billable = False
            raise status.inside_reply(first["error"])
        if self.dialect.api == "chat":
            from arena.models.hosted import chat_api

            self.exchange.whole = chat_api.as_stream(value)
            await self._stream(options)
        else:
            if self.dialect.api == "anthropic" and not value.get("usage"):
                uncounted = {"usage": {"input_tokens": 0, "output_tokens": 0}}
                self.exchange.whole = json.dumps(value | uncounted).encode()
            self.response = await direct.model_request(**options)
            if not (self.response.parts or self.response.finish_reason):
                raise ValueError("It is JSON, but no reply")

    def _explained(self, error: Exception) -> Exception:
        endpoint = self.endpoint
        if isinstance(error, status.Rejection):
            return error
        if isinstance(error, ContentFilterError):
            return Refused(endpoint.spec, self._shown(error.message))
        if isinstance(error, UserError) or not self.exchange.sent:
            cause = f"{endpoint.spec} cannot take this request: {self._shown(error)}"
            return ProviderError(cause, "Check its seat's settings, or choose another model")
        if isinstance(error, ModelAPIError) and (error.in_stream or error.provider_error_code):
            rejection = status.inside_reply(error.body or error.message)
            rejection.status = getattr(error, "status_code", rejection.status)
            return rejection
        self.exchange.is_billable = bool(self.response.parts)
        came = (self.exchange.whole or self.exchange.tail)[:10_000].decode(errors="replace")
        return Transient(
            f"{endpoint.spec} sent no chat reply, but: {self._shown(came, 80) or 'nothing'}",
            f"Check that {endpoint.address} is the address of the API",
            tries=3,
        )

    def _require_finished(self) -> None:
        spec, details, finish = self.endpoint.spec, self._details, self.response.finish_reason
        if finish == "content_filter" or self._reason in _FILTERED:
            said = details.get("refusal") or details.get("block_reason") or self._reason
            raise Refused(spec, self._shown(said))
        if details.get("error"):
            raise status.inside_reply(details["error"])
        if finish == "error" or self._reason in _UNFINISHED:
            cause = f"{spec} ended its reply with an error ({self._shown(self._reason)})"
            raise Transient(cause, "Try again later, or choose another --model", tries=3)
        # The library takes the end of a chat stream for the end of the reply.
        has_ended = self._reason or (finish and self.dialect.api != "chat")
        if not (has_ended or self.exchange.whole or b"[DONE]" in self.exchange.tail):
            raise Transient(f"The reply of {spec} broke off before its end", "Try again", tries=3)

    def _shown(self, said: object, most: int = 300) -> str:
        return one_line(self.endpoint.redact(str(said)), most)
