"""Learns how a server wants to be asked, from the requests that it turns down."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from arena.models.hosted.endpoint import Api, Endpoint
from arena.models.hosted.status import TOO_LONG, Rejection
from arena.settings.models import SeatSettings

# Fields that a request can do without, and the words by which a server objects to each.
_OPTIONAL = {
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "stop": r"['\"`]stop\b",
    "stream_options": r"stream_options|include_usage",
    "stream": r"\bstream(ing)?\b",
    "cache_control": r"cache_control",
    "include": r"['\"`]include\b|encrypted content is not supported",
}
_FORMAT = r"response_?.?format|json.?(schema|object|mode)|output.(config|format)|text\.format"
_LIMIT = r"max_?(completion|output|new)?_?tokens|in the (completion|output)|output tokens"
_LEAST_LIMIT = 256


@dataclass(frozen=True)
class Dialect:
    api: Api
    # The names in `_OPTIONAL` that it refuses, and "json_schema", "json_object" and "system".
    refuses: frozenset[str] = frozenset()
    wants_max_completion_tokens: bool = False
    # Every earlier reply must come back with its reasoning, even if it had none.
    wants_reasoning: bool = False
    longest_reply: int | None = None

    def without(self, *names: str) -> "Dialect":
        return replace(self, refuses=self.refuses | set(names))


def expected(endpoint: Endpoint, own: SeatSettings) -> Dialect:
    dialect = Dialect(endpoint.api)
    if endpoint.is_at("deepseek"):
        dialect = replace(dialect.without("json_schema", "seed"), wants_reasoning=True)
    # Claude's newer models refuse a temperature, and Gemini 3 may loop at a low one.
    if own.temperature is None and (
        dialect.api == "anthropic" or re.search(r"gemini-[3-9]", endpoint.model)
    ):
        dialect = dialect.without("temperature")
    return dialect


def amended(
    dialect: Dialect, rejection: Rejection, sent: Mapping[str, Any], limit: int, own: SeatSettings
) -> Dialect | None:
    """Give way on what the server objects to, unless the user asked for it."""
    says = rejection.says
    if says(
        r"system (role|message|prompt)s?.{0,20}not |roles must alternate|developer instruction"
    ):
        # llama.cpp reports a chat template's complaint with status 500.
        return dialect.without("system")
    if dialect.api == "chat" and says(r"v1/responses|responses api|supported.* in /v1/chat/compl"):
        return replace(dialect, api="responses")
    if dialect.api == "responses" and says(r"model is not supported|not supported.{0,20}responses"):
        return replace(dialect, api="chat")
    if rejection.status not in (400, 422):
        return None
    wanted = {*(own.extra_body or ()), *(["temperature"] if own.temperature is not None else [])}
    for name, words in _OPTIONAL.items():
        if name in sent and name not in wanted and says(words):
            return dialect.without(name, *(["stream_options"] if name == "stream" else []))
    return _reworded(dialect, rejection, sent) or _shortened(dialect, rejection, limit)


def _reworded(dialect: Dialect, rejection: Rejection, sent: Mapping[str, Any]) -> Dialect | None:
    says = rejection.says
    if says(rf"{_FORMAT}|structured output|schema is too"):
        return dialect.without("json_object" if "json_schema" in dialect.refuses else "json_schema")
    if says(r"missing.{0,20}reasoning_content|reasoning_content.{0,80}(must|missing)"):
        return replace(dialect, wants_reasoning=True)
    renamed = r"use .?max_completion_tokens|(unsupported|unknown|unrecognized).{0,40}max_tokens"
    if "max_tokens" in sent and says(renamed):
        return replace(dialect, wants_max_completion_tokens=True)
    return None


def _shortened(dialect: Dialect, rejection: Rejection, limit: int) -> Dialect | None:
    if not rejection.says(_LIMIT):
        return None
    # Where the prompt and the reply must share a window, the numbers named are not the limit.
    named = () if rejection.says(TOO_LONG) else re.findall(r"\d[\d,]{2,8}", rejection.message)
    numbers = [n for n in (int(text.replace(",", "")) for text in named) if 1000 <= n < limit]
    lower = max(numbers, default=limit // 2)
    return replace(dialect, longest_reply=lower) if lower >= _LEAST_LIMIT else None
