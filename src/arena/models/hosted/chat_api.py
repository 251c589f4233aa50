"""Adapts the library's chat completions to the many servers that follow OpenAI's API."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from openai.types import chat
from openai.types.chat.chat_completion_chunk import Choice
from pydantic_ai.messages import ModelResponse, ModelResponseStreamEvent
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse


@dataclass
class _Stream(OpenAIStreamedResponse):
    _indexes: dict[str, int] = field(default_factory=dict, init=False)
    _latest: dict[int | None, int] = field(default_factory=dict, init=False)

    def _map_tool_call_delta(self, choice: Choice) -> Iterable[ModelResponseStreamEvent]:
        # Some servers give every call the index 0, and only its id tells it from the one before.
        for piece in choice.delta.tool_calls or ():
            given = piece.index
            if piece.function and piece.function.name and piece.id:
                key = f"{given} {piece.id}"
                self._latest[given] = self._indexes.setdefault(key, -1 - len(self._indexes))
            piece.index = self._latest.get(given, given)
        return super()._map_tool_call_delta(choice)


class ChatModel(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _Stream

    def _map_model_response(self, message: ModelResponse) -> chat.ChatCompletionMessageParam | None:
        entry: Any = super()._map_model_response(message)
        if entry:
            # Some chat templates cannot take null.
            entry["content"] = entry["content"] or ""
            # OpenRouter, and the gateways that copy it, keep signatures in `reasoning_details`.
            entry |= message.provider_details or {}
        return entry  # type: ignore[no-any-return]


def lift_extras(response: ModelResponse) -> None:
    """Bring up `reasoning_details` and a choice's `error`, which the library does not map."""
    details = response.provider_details = response.provider_details or {}
    chunks = details.pop("unmapped", {}).get("chunks", ())
    pieces = [p for c in chunks for p in c.get("delta", {}).get("reasoning_details") or ()]
    details["reasoning_details"] = list(_joined(pieces)) or None
    details["error"] = next((e for c in chunks if (e := c.get("choice", {}).get("error"))), None)


def _joined(pieces: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Join the pieces of each streamed text. The last piece has the signature."""
    whole: dict[str, Any] = {}
    for piece in pieces:
        name = str(piece.get("type")).removeprefix("reasoning.")
        is_same = all(piece.get(key) == whole.get(key) for key in ("type", "index"))
        if is_same and name in ("text", "summary") and not whole.get("signature"):
            text = (whole.get(name) or "") + (piece.get(name) or "")
            whole |= {key: value for key, value in piece.items() if value} | {name: text}
            continue
        if whole:
            yield whole
        whole = dict(piece)
    if whole:
        yield whole


class _Choice(msgspec.Struct):
    message: dict[str, Any]
    finish_reason: str | None = None
    error: Any = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: dict[str, Any] | None = None


def as_stream(value: object) -> bytes:
    """Restate a whole reply as a stream: the library's other reader wants fields that few send."""
    completion = msgspec.convert(value, _Completion)
    choice = completion.choices[0]
    calls = [_as_piece(n, call) for n, call in enumerate(choice.message.get("tool_calls") or ())]
    delta = choice.message | {"tool_calls": calls}
    only = {
        "index": 0,
        "delta": delta,
        "finish_reason": choice.finish_reason,
        "error": choice.error,
    }
    chunk = json.dumps({"choices": [only], "usage": completion.usage})
    return f"data: {chunk}\n\ndata: [DONE]\n\n".encode()


def _as_piece(index: int, call: dict[str, Any]) -> dict[str, Any]:
    given = call["function"].get("arguments") or "{}"
    arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return call | {"index": index, "function": call["function"] | {"arguments": arguments}}
