"""Answers requests with the embedded model."""

import re
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from arena.core.budget import Usage
from arena.core.chat import Abilities, Message, Reply, Request
from arena.core.errors import ProviderError
from arena.core.text import one_line
from arena.models import openai_wire, wire
from arena.models.errors import PromptTooLong
from arena.models.local import runtime
from arena.models.local.source import Source
from arena.system.waiting import holding

ABILITIES = Abilities(context_tokens=8192, tools=False, prefills=True)
# llama.cpp reads `<|im_end|>` in a user's file as the end of the turn, unless it is broken up.
_MARKER = r"<\|(?=\w+\|>)"
_BROKEN_MARKER = "<|\u200b"


class Local:
    def __init__(
        self,
        spec: str,
        source: Source,
        abilities: Abilities,
        seconds: float,
        notify: Callable[[str], None],
    ) -> None:
        self.spec = spec
        self.abilities = abilities
        self._source = source
        self._seconds = seconds
        self._notify = notify
        self._lock = threading.Lock()
        self._runtime: runtime.Runtime | None = None

    def prepare(self) -> runtime.Runtime:
        with holding(self._lock):
            if self._runtime is None:
                if (file := self._source.ready()) is None:
                    from arena.models.local import store

                    # A machine that cannot run the model should learn so before the download.
                    runtime.library()
                    file = store.fetch(self._source, self._notify)
                self._runtime = runtime.shared(file, self.abilities.context_tokens)
            return self._runtime

    def complete(self, request: Request) -> Reply:
        if any(message.images for message in request.messages):
            raise ProviderError("The embedded model cannot read images", "Choose another --model")
        chunks = self.prepare().chat(_body(request), self._seconds)
        for chunk in chunks:
            if "error" in chunk:
                raise _failure(chunk["error"])
        parsed = openai_wire.parse(_joined(chunks))
        tokens = wire.estimated(request, parsed)
        text = _continued(request.prefill, parsed.message.text.replace(_BROKEN_MARKER, "<|"))
        usage = Usage(1, tokens.input, tokens.output, 0.0)
        return Reply(replace(parsed.message, text=text), usage, parsed.cut_off)


def _body(request: Request) -> dict[str, Any]:
    messages = request.messages
    # A token carries the space in front of it, so a prompt that ends in one reads as a typo.
    if start := request.prefill.rstrip(" "):
        messages = (*messages, Message("assistant", start))
    plain = tuple(replace(m, text=re.sub(_MARKER, _BROKEN_MARKER, m.text)) for m in messages)
    body = openai_wire.body("local", replace(request, messages=plain), frozenset())
    # The largest 32-bit seed means "choose one at random".
    return {**body, "seed": request.seed % (2**32 - 1), "cache_prompt": True}


def _continued(prefill: str, written: str) -> str:
    whole = prefill.rstrip(" ") + written
    return whole if whole.startswith(prefill) else prefill + written.lstrip(" ")


def _joined(chunks: list[dict[str, Any]]) -> dict[str, Any]:
    """Fold a stream into the reply that a single request would have got."""
    choices = [choice for chunk in chunks for choice in chunk.get("choices", ())]
    deltas = [choice["delta"] for choice in choices]
    calls: dict[int, dict[str, Any]] = {}
    for piece in (piece for delta in deltas for piece in delta.get("tool_calls", ())):
        empty = {"id": piece.get("id"), "function": {"name": "", "arguments": ""}}
        function = calls.setdefault(piece["index"], empty)["function"]
        for field in function:
            function[field] += piece.get("function", {}).get(field, "")
    content = "".join(delta.get("content") or "" for delta in deltas)
    message = {"content": content, "tool_calls": list(calls.values())}
    finish = choices[-1].get("finish_reason") if choices else None
    return {
        "choices": [{"message": message, "finish_reason": finish or "length"}],
        "usage": chunks[-1].get("usage") if chunks else None,
    }


def _failure(error: dict[str, Any]) -> ProviderError:
    if error.get("type") == "exceed_context_size_error":
        return PromptTooLong(
            f"The prompt has {error['n_prompt_tokens']:,} tokens, "
            f"and the embedded model reads {error['n_ctx']:,}",
            "Shorten the task, raise `context_tokens`, or choose a larger --model",
        )
    cause = f"The embedded model failed: {one_line(str(error.get('message')))}"
    return ProviderError(cause, "Try again, or choose another --model")
