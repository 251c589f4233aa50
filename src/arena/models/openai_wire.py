"""The chat-completions dialect, which OpenAI, DeepSeek, Ollama and llama.cpp speak."""

import base64
import json
import secrets
from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from arena.core.chat import Image, Message, Request, ToolCall
from arena.core.text import without_thoughts
from arena.models import wire

PATH = "/chat/completions"
HEADERS: dict[str, str] = {}
# What a server may object to, in the order of giving way, and the words by which it says so.
OBJECTIONS = {
    "max_tokens": r"max_completion_tokens|(unsupported|unknown|unrecognized).{0,40}max_tokens",
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "stop": r"['\"`]stop\b",
    "json_schema": r"response.format|json.schema",
    "json_object": r"response.format|json.object|json mode",
    "missing_reasoning": r"missing.{0,20}reasoning_content|reasoning_content.{0,80}(must|missing)",
}
_REASONING = ("reasoning_content", "reasoning", "reasoning_details")


def prepare() -> None:
    """This dialect has nothing to load."""


def body(model: str, request: Request, refused: Set[str]) -> dict[str, Any]:
    form = _response_format(request, refused)
    enforced = request.schema is None or form.get("type") == "json_schema"
    messages = request.messages if enforced else wire.asking_for_json(request)
    optional = {
        "temperature": request.temperature,
        "seed": request.seed or None,
        "stop": list(request.stop) or None,
        "response_format": form or None,
        "tools": [{"type": "function", "function": vars(tool)} for tool in request.tools] or None,
    }
    return {
        "model": model,
        "messages": list(_history(messages, "missing_reasoning" in refused)),
        "max_completion_tokens" if "max_tokens" in refused else "max_tokens": request.max_tokens,
        **{k: v for k, v in optional.items() if v is not None and k not in refused},
    }


def _response_format(request: Request, refused: Set[str]) -> dict[str, Any]:
    # Where a grammar enforces the format, it leaves the model no way to call a tool.
    if request.schema is None or request.tools:
        return {}
    if "json_schema" not in refused:
        return {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    return {} if "json_object" in refused else {"type": "json_object"}


def _history(messages: tuple[Message, ...], needs_reasoning: bool) -> Iterator[dict[str, Any]]:
    # Only a user's message can hold images, and none may stand between two tool results.
    held: list[Image] = []
    for message in messages:
        if held and message.role != "tool":
            yield _entry(Message("user", "Images from the tools:", images=tuple(held)), False)
            held = []
        if message.role == "tool":
            held += message.images
        yield _entry(message, needs_reasoning)
    if held:
        yield _entry(Message("user", "Images from the tools:", images=tuple(held)), False)


def _entry(message: Message, needs_reasoning: bool) -> dict[str, Any]:
    entry: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "tool":
        entry["tool_call_id"] = message.tool_call_id
    elif message.role == "assistant":
        entry |= {"reasoning_content": ""} if needs_reasoning else {}
        entry |= {name: message.echo[name] for name in _REASONING if name in message.echo}
        if message.tool_calls:
            entry["tool_calls"] = [_sent_call(call) for call in message.tool_calls]
    elif message.images:
        entry["content"] = [{"type": "text", "text": message.text}, *map(_image, message.images)]
    return entry


def _sent_call(call: ToolCall) -> dict[str, Any]:
    arguments = call.arguments if wire.arguments_of(call.arguments) else "{}"
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def _image(image: Image) -> dict[str, Any]:
    url = f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


@dataclass
class _Function:
    name: str
    arguments: Any = None


@dataclass
class _Call:
    function: _Function
    id: str | None = None


@dataclass
class _Part:
    text: str = ""


@dataclass
class _Message:
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


@dataclass
class _Choice:
    message: _Message
    finish_reason: str | None = None


@dataclass
class _Details:
    cached_tokens: float | None = None


@dataclass
class _Usage:
    prompt_tokens: float | None = None
    completion_tokens: float | None = None
    prompt_cache_hit_tokens: float | None = None
    prompt_tokens_details: _Details | None = None


@dataclass
class _Completion:
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: _Usage | None = None


def parse(value: Any) -> wire.Parsed:
    """Raises msgspec.ValidationError for anything but a chat completion."""
    completion = msgspec.convert(value, _Completion)
    choice, raw = completion.choices[0], value["choices"][0]["message"]
    echo = {name: raw[name] for name in _REASONING if raw.get(name) is not None}
    if "reasoning_content" in raw:
        echo.setdefault("reasoning_content", "")
    content = choice.message.content or choice.message.refusal or ""
    text = content if isinstance(content, str) else "".join(part.text for part in content)
    calls = tuple(map(_received_call, choice.message.tool_calls or ()))
    return wire.Parsed(
        Message("assistant", without_thoughts(wire.clean(text)), calls, echo=echo),
        _tokens(completion.usage or _Usage()),
        choice.finish_reason in ("length", "content_filter", "insufficient_system_resource"),
    )


def _received_call(call: _Call) -> ToolCall:
    given = call.function.arguments or "{}"
    arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    identity = call.id or f"call_{secrets.token_hex(6)}"
    return ToolCall(*map(wire.clean, (identity, call.function.name, arguments)))


def _tokens(usage: _Usage) -> wire.Tokens:
    details = usage.prompt_tokens_details or _Details()
    read = wire.count(usage.prompt_tokens)
    cached = wire.count(details.cached_tokens or usage.prompt_cache_hit_tokens)
    return wire.Tokens(read, wire.count(usage.completion_tokens), min(cached, read))
