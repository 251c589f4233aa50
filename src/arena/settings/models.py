"""Defines the settings that describe a model."""

from typing import Annotated, Any, Literal

import msgspec

Seat = Literal["solver", "strong", "reviewer", "tester", "referee"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Temperature = Annotated[float, msgspec.Meta(ge=0, le=2)]
_Tokens = Annotated[int, msgspec.Meta(ge=1)]


class SeatSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What one seat's model is given. None leaves a value to Arena."""

    base_url: str | None = None
    # The name of the variable that holds the key, so that no key is ever stored.
    key_variable: Annotated[str, msgspec.Meta(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    context_tokens: _Tokens | None = None
    reply_tokens: _Tokens | None = None
    reasoning_effort: Effort | None = None
    temperature: Temperature | None = None
    extra_body: dict[str, Any] | None = None
    tool_calls: bool | None = None
    vision: bool | None = None
    small: bool | None = None
