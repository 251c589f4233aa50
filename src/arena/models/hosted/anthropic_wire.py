"""Anthropic's messages dialect, which takes neither a temperature nor a seed."""

import base64
import importlib
import json
from collections.abc import Set
from dataclasses import dataclass
from typing import Any

import msgspec

from arena.core.chat import Image, Message, Request, ToolCall
from arena.models import wire

PATH = "/v1/messages"
HEADERS = {"anthropic-version": "2026-10-21"}
# What a server may object to, and the words by which it says so.
OBJECTIONS = {
    "output_config": r"output.(config|format)|structured output|schema is too",
    "cache_control": r"cache_control",
}
_THINKING = ("thinking", "redacted_thinking")
_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "refusal", "schema_enforcement_failed")


def prepare() -> None:
    """Only the maker's SDK knows which parts of a schema the API can enforce."""
    importlib.import_module("anthropic")


def body(model: str, request: Request, refused: Set[str]) -> dict[str, Any]:
    form = None if "output_config" in refused else _output_config(request)
    enforced = request.schema is None or form is not None
    messages = request.messages if enforced else wire.asking_for_json(request)
    tools = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in request.tools
    ]
    optional = {
        "system": "\n\n".join(m.text for m in messages if m.role == "system") or None,
        "stop_sequences": [stop for stop in request.stop if stop.strip()] or None,
        "tools": tools or None,
        "output_config": form,
        # Writing to the cache costs extra, and pays only where a conversation goes on.
        "cache_control": {"type": "ephemeral"} if tools else None,
    }
    return {
        "model": model,
        "max_tokens": request.max_tokens,
        "messages": _turns(messages),
        **{k: v for k, v in optional.items() if v is not None and k not in refused},
    }


def _output_config(request: Request) -> dict[str, Any] | None:
    if request.schema is None or _has_open_object(request.schema):
        return None
    from anthropic import transform_schema

    try:
        return {"format": {"type": "json_schema", "schema": transform_schema(request.schema)}}
    except (ValueError, TypeError, AssertionError):
        return None


def _has_open_object(schema: Any) -> bool:
    """An enforced object has only its named properties, so one that names none would be empty."""
    if isinstance(schema, dict):
        is_open = schema.get("type") == "object" and not schema.get("properties")
        return is_open or _has_open_object(list(schema.values()))
    return isinstance(schema, list) and any(map(_has_open_object, schema))


def _turns(messages: tuple[Message, ...]) -> list[dict[str, Any]]:
    """Tool results are the user's turn, and all that answer one reply must share it."""
    turns: list[dict[str, Any]] = []
    for message in messages:
        if message.role == "system" or not (blocks := _blocks(message)):
            continue
        role = "assistant" if message.role == "assistant" else "user"
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    return turns


def _blocks(message: Message) -> list[dict[str, Any]]:
    content = [{"type": "text", "text": message.text}] if message.text.strip() else []
    content += map(_image, message.images)
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": message.tool_call_id}
        return [{**result, "content": content} if content else result]
    calls = [
        {"type": "tool_use", "id": c.id, "name": c.name, "input": wire.arguments_of(c.arguments)}
        for c in message.tool_calls
    ]
    return [*message.echo.get("thinking", ()), *content, *calls]


def _image(image: Image) -> dict[str, Any]:
    data = base64.b64encode(image.data).decode()
    source = {"type": "base64", "media_type": image.media_type, "data": data}
    return {"type": "image", "source": source}


@dataclass
class _Block:
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None


@dataclass
class _Usage:
    input_tokens: float | None = None
    output_tokens: float | None = None
    cache_read_input_tokens: float | None = None
    cache_creation_input_tokens: float | None = None


@dataclass
class _Reply:
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage | None = None


def parse(value: Any) -> wire.Parsed:
    """Raises msgspec.ValidationError for anything but a message."""
    reply = msgspec.convert(value, _Reply)
    text = "".join(block.text for block in reply.content if block.type == "text")
    calls = tuple(_call(block) for block in reply.content if block.type == "tool_use")
    # These are signed, and must go back exactly as they came.
    thinking = [block for block in value["content"] if block["type"] in _THINKING]
    echo = {"thinking": thinking} if thinking else {}
    return wire.Parsed(
        Message("assistant", wire.clean(text), calls, echo=echo),
        _tokens(reply.usage or _Usage()),
        reply.stop_reason in _CUT_OFF,
    )


def _call(block: _Block) -> ToolCall:
    arguments = json.dumps(block.input or {}, ensure_ascii=False)
    return ToolCall(*map(wire.clean, (block.id, block.name, arguments)))


def _tokens(usage: _Usage) -> wire.Tokens:
    read = wire.count(usage.cache_read_input_tokens)
    written = wire.count(usage.cache_creation_input_tokens)
    total = wire.count(usage.input_tokens) + read + written
    return wire.Tokens(total, wire.count(usage.output_tokens), read, written)
