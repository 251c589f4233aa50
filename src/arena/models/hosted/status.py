"""Turns a server's error into a cause and a remedy."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from arena.core.errors import ArenaError, ProviderError, UsageError
from arena.core.text import one_line
from arena.models.errors import PromptTooLong, Refused, Transient
from arena.models.hosted.endpoint import Endpoint

TOO_LONG = r"context.{0,12}(length|window|size|limit)|prompt is too long|input token count.*exceeds"
_NO_MODEL = r"model.{0,80}(not exist|not found)|(invalid|unknown|not a valid) model|model_not_found"
_NO_CREDIT = (
    r"insufficient.(quota|balance|credit)|credit balance is too low|API usage limits"
    r"|quota\w*PerDay|PerDayPer|arrearage"
)
_FILTERED = (
    r"content.(filter|policy|management|exists risk)|usage polic|invalid_prompt|flagged"
    r"|data_?inspection_?failed|sensitive_?content|prohibited_content|(cyber|bio)_policy"
)
_BAD_KEY = r"API.key.(not valid|invalid|expired)"


@dataclass
class Rejection(Exception):
    """An error that the server sent, as its status or inside a reply that began well."""

    status: int
    headers: Mapping[str, str]
    body: str

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.body[:100_000], re.IGNORECASE) is not None

    @property
    def message(self) -> str:
        try:
            value: Any = json.loads(self.body)
        except (ValueError, RecursionError):
            return re.sub(r"<[^<>]*>", " ", self.body[:100_000])
        # Gemini wraps its error in a list.
        value = value[0] if isinstance(value, list) and value else value
        for key in ("error", "detail", "message"):
            if isinstance(value, dict) and value.get(key):
                value = value[key]
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def inside_reply(error: object) -> Rejection:
    """Read an error sent after status 200. A gateway gives the real status as its code."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else 502
    return Rejection(status, {}, json.dumps({"error": error}, default=str))


def failure(endpoint: Endpoint, rejection: Rejection) -> ArenaError:
    status, says = rejection.status, rejection.says
    words = one_line(endpoint.redact(rejection.message), 300)
    cause = f"{endpoint.spec} answered {status}" + (f": {words}" if words else "")
    if status == 402 or says(_NO_CREDIT):
        remedy = (
            "The quota or credit is used up. Add credit to the account, or choose another model"
        )
        return ProviderError(cause, remedy)
    if status != 429 and says(_FILTERED):
        return Refused(endpoint.spec, words)
    if status == 413 or (status != 429 and says(TOO_LONG)):
        return PromptTooLong(cause, "Set `context_tokens` to the size that this model accepts")
    if status in (408, 429) or status >= 500:
        return _transient(cause, rejection)
    if status in (401, 403) or says(_BAD_KEY):
        variable = endpoint.key_variable or "the seat's `key_variable`"
        return ProviderError(
            cause, f"Set {variable} to a key that may use it at {endpoint.address}"
        )
    if status == 404 or says(_NO_MODEL):
        return UsageError(cause, _unknown_model(endpoint))
    if status in (400, 422):
        return ProviderError(cause, _setting_to_change(rejection))
    return ProviderError(cause, f"Check that {endpoint.address} is the address of the API")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Read the seconds to wait. The header holds seconds or a date."""
    from email.utils import parsedate_to_datetime

    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def _transient(cause: str, rejection: Rejection) -> Transient:
    throttled = rejection.status == 429
    remedy = "A rate limit or quota is reached. " * throttled + "Try again later, or choose another"
    # Gemini gives the wait in the body.
    delay = re.search(r'"retryDelay":\s*"([0-9]+(?:\.[0-9]+)?)s"', rejection.body)
    wait = float(delay[1]) if delay else retry_after(rejection.headers)
    return Transient(cause, f"{remedy} --model", retry_after=wait, throttled=throttled)


def _setting_to_change(rejection: Rejection) -> str:
    remedies = {
        r"max_?(completion|output)?_?tokens": "Set `reply_tokens` to a limit that it accepts",
        r"effort|thinking.?(level|budget|type)": "Check `reasoning_effort`",
        r"temperature": "Check `temperature`",
        r"(not|n't).{0,20}support.{0,20}(tool|function)|tool.{0,40}(not supported|requires --)": (
            "Set `tool_calls = false` if this model cannot call tools"
        ),
    }
    usual = "Check that this server offers that chat model, and any `extra_body`"
    return next((remedy for words, remedy in remedies.items() if rejection.says(words)), usual)


def _unknown_model(endpoint: Endpoint) -> str:
    if endpoint.provider == "ollama":
        return f"Run `ollama pull {endpoint.model}`, or name a model from `ollama list`"
    return f"Check the model's name, and that {endpoint.address} is the address of the API"
