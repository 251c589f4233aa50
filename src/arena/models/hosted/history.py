"""Turns Arena's messages into the library's, and its reply into one of Arena's.

A reply's `echo` keeps its reasoning and signatures in their order among the text and the calls.
It has a shape of Arena's own, since a journal must outlive any version of the library.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import msgspec
from pydantic_ai import messages as library

from arena.core.chat import Message, Tool, ToolCall
from arena.core.text import without_thoughts
from arena.models.hosted.dialect import Dialect
from arena.models.hosted.endpoint import Endpoint
from arena.models.prompt import clean, valid_arguments

# Google's documented stand-in, for a call whose own signature is not at hand.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


class _Part(msgspec.Struct, omit_defaults=True):
    kind: Literal["thinking", "text", "call"]
    id: str | None = None
    details: dict[str, Any] | None = None
    thought: str = ""
    signature: str | None = None
    # How many characters of the message's text belong to this part.
    length: int = 0


class _Echo(msgspec.Struct, omit_defaults=True):
    api: str = ""
    parts: list[_Part] = []
    # A digest of this reasoning and of all that the model had read before it.
    binding: str = ""
    # The APIs' own fields. Version 0.1 stored these and nothing else.
    thinking: list[dict[str, Any]] = []
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[Any] | None = None


@dataclass
class History:
    """`system` is the library's name for the provider, which it asks of every signature."""

    endpoint: Endpoint
    dialect: Dialect
    system: str
    messages: list[library.ModelMessage] = field(default_factory=list)
    _digest: str = ""
    _tool_names: dict[str, str] = field(default_factory=dict)

    def fill(self, messages: tuple[Message, ...], tools: tuple[Tool, ...]) -> None:
        self._digest = _digest(tools)
        for message in messages:
            echo = self._usable(msgspec.convert(message.echo, _Echo))
            if message.role == "assistant":
                self._tool_names |= {call.id: call.name for call in message.tool_calls}
                self.messages.append(self._response(message, echo))
            elif self.messages and isinstance(last := self.messages[-1], library.ModelRequest):
                last.parts = [*last.parts, self._request_part(message)]
            else:
                self.messages.append(library.ModelRequest([self._request_part(message)]))
            self._digest = _digest(self._digest, replace(message, echo={}), echo.binding)

    def reply(self, response: library.ModelResponse) -> Message:
        text = "".join(p.content for p in response.parts if isinstance(p, library.TextPart))
        calls = tuple(map(_received_call, response.tool_calls))
        echo = _Echo(self.dialect.api, [kept for p in response.parts if (kept := _kept(p))])
        echo.reasoning_details = (response.provider_details or {}).get("reasoning_details")
        if not (echo.reasoning_details or any(map(_is_opaque, echo.parts))):
            echo = _Echo()
        elif self._binds_reasoning:
            echo.binding = self._binding(echo)
        stored = json.loads(clean(json.dumps(msgspec.to_builtins(echo), ensure_ascii=False)))
        return Message("assistant", without_thoughts(clean(text)), calls, echo=stored)

    @property
    def _binds_reasoning(self) -> bool:
        """From version 5, Claude refuses reasoning once anything before it has changed."""
        name = self.endpoint.model.lower()
        is_claude = self.dialect.api == "anthropic" or "claude" in name
        return is_claude and not re.search(r"claude-([a-z]+-)?[34]\b", name)

    def _binding(self, echo: _Echo) -> str:
        thoughts = [(part.thought, part.signature) for part in echo.parts]
        return _digest(self._digest, thoughts, echo.reasoning_details)

    def _usable(self, echo: _Echo) -> _Echo:
        is_stale = self._binds_reasoning and echo.binding != self._binding(echo)
        return _Echo() if is_stale or echo.api not in ("", self.dialect.api) else echo

    def _request_part(self, message: Message) -> library.ModelRequestPart:
        if message.role == "system":
            return library.SystemPromptPart(message.text)
        images = [library.BinaryContent(i.data, media_type=i.media_type) for i in message.images]
        content: str | list[library.UserContent] = (
            [message.text, *images] if images else message.text
        )
        if message.role == "user":
            return library.UserPromptPart(content)
        name = self._tool_names.get(message.tool_call_id, "")
        return library.ToolReturnPart(name, content, message.tool_call_id)

    def _response(self, message: Message, echo: _Echo) -> library.ModelResponse:
        parts = list(self._parts(message, self._layout(message, echo)))
        details = {"reasoning_details": echo.reasoning_details} if echo.reasoning_details else None
        return library.ModelResponse(parts, provider_name=self.system, provider_details=details)

    def _layout(self, message: Message, echo: _Echo) -> list[_Part]:
        """List the parts of a reply, with one for its text and one for each of its calls."""
        parts = [*_stored_fields(echo, self.dialect.api), *echo.parts]
        kinds = [part.kind for part in parts]
        if self.dialect.wants_reasoning and all(p.id != "reasoning_content" for p in parts):
            parts.insert(0, _Part("thinking", "reasoning_content"))
        if "text" not in kinds:
            parts.append(_Part("text"))
        is_gemini = self.dialect.api == "chat" and re.search(r"gemini-[3-9]", self.endpoint.model)
        lacks_signature = is_gemini and not echo.reasoning_details
        unsigned = _Part("call", details=_UNSIGNED if lacks_signature else None)
        return parts + [unsigned] * (len(message.tool_calls) - kinds.count("call"))

    def _parts(self, message: Message, layout: list[_Part]) -> Iterator[library.ModelResponsePart]:
        text, calls = message.text, iter(message.tool_calls)
        last_text = [part for part in layout if part.kind == "text"][-1]
        for part in layout:
            signed: dict[str, Any] = {
                "id": part.id,
                "provider_name": self.system,
                "provider_details": part.details,
            }
            if part.kind == "thinking":
                yield library.ThinkingPart(part.thought, signature=part.signature, **signed)
            elif part.kind == "text":
                length = len(text) if part is last_text else part.length
                own, text = text[:length], text[length:]
                if own.strip():
                    yield library.TextPart(own, **signed)
            elif call := next(calls, None):
                yield library.ToolCallPart(call.name, valid_arguments(call), call.id, **signed)


def _stored_fields(echo: _Echo, api: str) -> Iterator[_Part]:
    fields = {"reasoning_content": echo.reasoning_content, "reasoning": echo.reasoning}
    for name, thought in fields.items():
        if thought is not None and api == "chat":
            yield _Part("thinking", name, thought=thought)
    for block in echo.thinking if api == "anthropic" else ():
        if "data" in block:
            yield _Part("thinking", "redacted_thinking", signature=block["data"])
        else:
            yield _Part("thinking", thought=block["thinking"], signature=block.get("signature"))


def _kept(part: library.ModelResponsePart) -> _Part | None:
    if isinstance(part, library.ThinkingPart):
        return _Part("thinking", part.id, part.provider_details, part.content, part.signature)
    if isinstance(part, library.TextPart):
        return _Part("text", part.id, part.provider_details, length=len(part.content))
    if isinstance(part, library.ToolCallPart):
        return _Part("call", part.id, part.provider_details)
    return None


def _is_opaque(part: _Part) -> bool:
    return part.kind == "thinking" or bool(part.details)


def _received_call(part: library.ToolCallPart) -> ToolCall:
    given = part.args or "{}"
    arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return ToolCall(*map(clean, (part.tool_call_id, part.tool_name, arguments)))


def _digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:16]
