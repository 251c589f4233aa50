"""A model behind an HTTP API."""

import json
import re
from typing import Any

import msgspec

from arena.core.budget import Usage
from arena.core.chat import Abilities, Reply, Request
from arena.core.errors import ProviderError
from arena.models import openai_wire, wire
from arena.models.errors import BadRequest
from arena.models.hosted import anthropic_wire, prices
from arena.models.hosted.endpoint import Endpoint
from arena.models.hosted.transport import Transport
from arena.settings import Settings

_DEEPSEEK_REFUSES = frozenset({"json_schema", "missing_reasoning", "seed"})


class Hosted:
    def __init__(self, endpoint: Endpoint, abilities: Abilities, settings: Settings) -> None:
        self.spec = endpoint.spec
        self.abilities = abilities
        # Calls with the same address share this many places; see retry.py.
        self.shares = (endpoint.address, settings.provider_concurrency)
        self._endpoint = endpoint
        self._prices = settings.prices
        self._dialect = anthropic_wire if endpoint.provider == "anthropic" else openai_wire
        self._transport = Transport(endpoint, self._dialect.HEADERS, settings.request_timeout)
        self._refused = _DEEPSEEK_REFUSES if endpoint.provider == "deepseek" else frozenset()

    def prepare(self) -> None:
        self._transport.client()
        self._dialect.prepare()
        prices.cost(self._endpoint, self._prices, wire.Tokens(0, 0))

    def complete(self, request: Request) -> Reply:
        if not self.abilities.vision and any(message.images for message in request.messages):
            raise ProviderError(
                f"{self.spec} is not known to read images", "Set `vision = true` if it does"
            )
        value = self._send(request)
        try:
            parsed: wire.Parsed = self._dialect.parse(value)
        except (msgspec.ValidationError, UnicodeError):
            raise self._transport.unreadable(json.dumps(value)) from None
        tokens = wire.estimated(request, parsed)
        cost = prices.cost(self._endpoint, self._prices, tokens)
        return Reply(
            parsed.message,
            Usage(1, tokens.input, tokens.output, cost),
            parsed.cut_off,
            wire.prompt_was_cut(request, parsed.tokens.input),
        )

    def _send(self, request: Request) -> Any:
        """A request refused for an optional parameter was not billed: send it again without."""
        refused = self._refused
        while True:
            body = self._dialect.body(self._endpoint.model, request, refused)
            try:
                value = self._transport.post(self._dialect.PATH, body)
            except BadRequest as failure:
                if not (name := self._objection(failure.complaint, request, refused, body)):
                    raise
                refused |= {name}
            else:
                # Only a concession that worked is worth keeping for later calls.
                self._refused |= refused
                return value

    def _objection(
        self, complaint: str, request: Request, refused: frozenset[str], sent: dict[str, Any]
    ) -> str | None:
        objections: dict[str, str] = self._dialect.OBJECTIONS
        for name, words in objections.items():
            named = re.search(words, complaint, re.IGNORECASE)
            if named and self._dialect.body(sent["model"], request, refused | {name}) != sent:
                return name
        return None
