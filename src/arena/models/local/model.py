"""Answers requests with the embedded model."""

import re
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from arena.core.budget import Usage
from arena.core.chat import Abilities, Message, Reply, Request, ToolCall
from arena.core.errors import ProviderError
from arena.core.text import one_line, without_thoughts
from arena.models import abilities, prompt, tokens
from arena.models.errors import PromptTooLong
from arena.models.local import runtime
from arena.models.local.source import Source
from arena.settings import Settings
from arena.settings.models import SeatSettings
from arena.system.waiting import holding

_ABILITIES = Abilities(context_tokens=8192, tools=False, prefills=True, small=True)
# llama.cpp reads `<|im_end|>` in a user's file as the end of the turn, unless it is broken up.
_MARKER = r"<\|(?=\w+\|>)"
_BROKEN_MARKER = "<|\u200b"


class Local:
    def __init__(
        self,
        spec: str,
        source: Source,
        own: SeatSettings,
        settings: Settings,
        notify: Callable[[str], None],
    ) -> None:
        self.spec = spec
        self.abilities = replace(abilities.overridden(_ABILITIES, own), vision=False)
        self._own = own
        self._source = source
        self._seconds = settings.request_timeout
        self._notify = notify
        self._lock = threading.Lock()
        self._runtime: runtime.Runtime | None = None

    @property
    def description(self) -> str:
        return f"{self.spec}: {self._source.describe()}"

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
        chunks = self.prepare().chat(_body(request, self._own), self._seconds)
        for chunk in chunks:
            if "error" in chunk:
                raise _failure(chunk["error"])
        return _reply(request, chunks)


def _body(request: Request, own: SeatSettings) -> dict[str, Any]:
    messages = request.messages
    body: dict[str, Any] = {}
    if request.tools:
        body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    if request.schema is not None and request.tools:
        # A grammar would leave the model no way to call a tool.
        messages = prompt.asking_for_json(messages, request.schema)
    elif request.schema is not None:
        form = {"name": "reply", "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": form}
    messages = prompt.alternating(messages)
    # A token carries the space in front of it, so a prompt that ends in one reads as a typo.
    if start := request.prefill.rstrip(" "):
        messages = (*messages, Message("assistant", start))
    return {
        "messages": [_entry(message) for message in messages],
        "max_tokens": request.max_tokens,
        "temperature": request.temperature if own.temperature is None else own.temperature,
        # The largest 32-bit seed means "choose one at random".
        "seed": request.seed % (2**32 - 1),
        "stop": list(request.stop),
        "cache_prompt": True,
        **body,
        **({"reasoning_effort": own.reasoning_effort} if own.reasoning_effort else {}),
        **(own.extra_body or {}),
    }


def _reply(request: Request, chunks: list[dict[str, Any]]) -> Reply:
    choices = [choice for chunk in chunks for choice in chunk.get("choices", ())]
    deltas = [choice["delta"] for choice in choices]
    written = prompt.clean("".join(delta.get("content") or "" for delta in deltas))
    text = _continued(request.prefill, without_thoughts(written).replace(_BROKEN_MARKER, "<|"))
    counts = (chunks[-1].get("usage") if chunks else None) or {}
    reported = tokens.Tokens(counts.get("prompt_tokens", 0), counts.get("completion_tokens", 0))
    used = tokens.estimated(request, reported, written)
    finish = choices[-1].get("finish_reason") if choices else None
    message = Message("assistant", text, _calls(deltas))
    return Reply(message, Usage(1, used.input, used.output, 0.0), finish in (None, "length"))


def _continued(prefill: str, written: str) -> str:
    whole = prefill.rstrip(" ") + written
    return whole if whole.startswith(prefill) else prefill + written.lstrip(" ")


def _entry(message: Message) -> dict[str, Any]:
    text = re.sub(_MARKER, _BROKEN_MARKER, prompt.clean(message.text))
    entry: dict[str, Any] = {"role": message.role, "content": text}
    if message.role == "tool":
        entry["tool_call_id"] = message.tool_call_id
    for call in message.tool_calls:
        function = {"name": call.name, "arguments": prompt.valid_arguments(call)}
        sent = {"id": call.id, "type": "function", "function": function}
        entry.setdefault("tool_calls", []).append(sent)
    return entry


def _calls(deltas: list[dict[str, Any]]) -> tuple[ToolCall, ...]:
    calls: dict[int, ToolCall] = {}
    for piece in (piece for delta in deltas for piece in delta.get("tool_calls", ())):
        index, function = piece["index"], piece.get("function", {})
        call = calls.get(index) or ToolCall(piece.get("id") or f"call_{index}", "", "")
        name, arguments = function.get("name", ""), function.get("arguments", "")
        calls[index] = ToolCall(call.id, call.name + name, call.arguments + arguments)
    return tuple(calls.values())


def _failure(error: dict[str, Any]) -> ProviderError:
    if error.get("type") == "exceed_context_size_error":
        return PromptTooLong(
            f"The prompt has {error['n_prompt_tokens']:,} tokens, "
            f"and the embedded model reads {error['n_ctx']:,}",
            "Shorten the task, raise `context_tokens`, or choose a larger --model",
        )
    cause = f"The embedded model failed: {one_line(str(error.get('message')))}"
    return ProviderError(cause, "Try again, or choose another --model")
