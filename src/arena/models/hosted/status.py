"""What a server's refusal means, and what the user can do about it."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any

from arena.core.errors import ArenaError, ProviderError, UsageError
from arena.core.text import one_line
from arena.models.errors import BadRequest, PromptTooLong, Transient
from arena.models.hosted.endpoint import Endpoint

_TOO_LONG = r"context.{0,12}(length|window|size)|prompt is too long"
_NO_MODEL = r"model.{0,80}(not exist|not found)|(invalid|unknown|not a valid) model|model_not_found"
_NO_CREDIT = r"insufficient.(quota|balance|credit)|credit balance is too low"
_LATER = "Try again later, or choose another --model"


def failure(endpoint: Endpoint, status: int, headers: Mapping[str, str], body: str) -> ArenaError:
    complaint = endpoint.redact(body[:100_000])
    words = one_line(endpoint.redact(_message(body)), 300)
    cause = f"{endpoint.spec} answered {status}" + (f": {words}" if words else "")

    def says(pattern: str) -> bool:
        return re.search(pattern, complaint, re.IGNORECASE) is not None

    if status == 402 or (status in (400, 429) and says(_NO_CREDIT)):
        return ProviderError(cause, "Add credit to the account, or choose another --model")
    if status in (408, 429) or status >= 500:
        return Transient(cause, _LATER, retry_after=retry_after(headers), throttled=status == 429)
    if status in (401, 403):
        return ProviderError(
            cause, f"Set {endpoint.key_variable} to a key that may use it at {endpoint.address}"
        )
    if status == 404 or says(_NO_MODEL):
        return UsageError(cause, _unknown_model(endpoint))
    if status == 413 or says(_TOO_LONG):
        return PromptTooLong(cause, "Set `context_tokens` to the size that this model accepts")
    if status in (400, 422):
        remedy = (
            "Set `tool_calls = false` if this model cannot call tools"
            if says("tool")
            else "Check that --model names a chat model that this server offers"
        )
        return BadRequest(cause, remedy, complaint=complaint)
    return ProviderError(cause, f"Check that {endpoint.address} is the address of the API")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The header holds seconds or a date."""
    from email.utils import parsedate_to_datetime

    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def _unknown_model(endpoint: Endpoint) -> str:
    if endpoint.provider == "ollama":
        return f"Run `ollama pull {endpoint.model}`, or name a model from `ollama list`"
    return f"Check the model's name, and that {endpoint.address} is the address of the API"


def _message(body: str) -> str:
    try:
        value: Any = json.loads(body)
    except (ValueError, RecursionError):
        return re.sub(r"<[^<>]*>", " ", body[:100_000])
    for key in ("error", "detail", "message"):
        if isinstance(value, dict) and value.get(key):
            value = value[key]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
