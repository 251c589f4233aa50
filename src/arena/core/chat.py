"""One request to a model and its reply, the same for every provider."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from arena.core.budget import Usage
from arena.core.text import estimate_tokens


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """`arguments` is the model's own text, which may not be valid JSON."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Image:
    media_type: str
    data: bytes


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    images: tuple[Image, ...] = ()
    # What the provider wants back with this message, such as its reasoning. Opaque elsewhere.
    echo: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    max_tokens: int
    temperature: float = 0.0
    seed: int = 0
    tools: tuple[Tool, ...] = ()
    # Asks for JSON. A provider enforces it if it can; the caller still validates.
    schema: dict[str, Any] | None = None
    # How the reply starts. Sent only to a model that `prefills`, whose reply then includes it.
    prefill: str = ""
    stop: tuple[str, ...] = ()
    # The caller has no use for another reply that is cut off, so one would stop the run.
    must_finish: bool = False

    @property
    def estimated_tokens(self) -> int:
        texts = [message.text for message in self.messages]
        texts += [call.arguments for message in self.messages for call in message.tool_calls]
        return sum(map(estimate_tokens, texts))


@dataclass(frozen=True)
class Reply:
    message: Message
    usage: Usage
    # The reply ran into its limit.
    cut_off: bool = False
    # The server counted far fewer tokens than were sent, so the model did not see them all.
    prompt_cut: bool = False

    @property
    def text(self) -> str:
        return self.message.text


@dataclass(frozen=True)
class Abilities:
    context_tokens: int
    # The server takes tools and returns calls. Otherwise tools are described, and called, in text.
    tools: bool
    vision: bool = False
    prefills: bool = False
    # It is given short prompts, and its silence is no review.
    small: bool = False
    # The user's own limit on a reply, reasoning included.
    reply_tokens: int | None = None


class Model(Protocol):
    @property
    def spec(self) -> str: ...

    @property
    def abilities(self) -> Abilities: ...

    def complete(self, request: Request) -> Reply: ...
