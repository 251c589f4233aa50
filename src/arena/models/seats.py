"""Decides which of the settings describe the model in a seat."""

from collections.abc import Collection
from typing import Any, cast

from msgspec.structs import asdict, replace

from arena.core.codec import dump
from arena.core.errors import UsageError
from arena.settings import Settings
from arena.settings.models import Seat, SeatSettings

_SHARED = (
    *("context_tokens", "reply_tokens", "reasoning_effort", "temperature", "extra_body"),
    *("tool_calls", "vision", "small"),
)
# A seat for which no model is named has another seat's.
_FALLS_BACK: dict[str, Seat] = {"reviewer": "solver", "tester": "reviewer", "referee": "reviewer"}


def provider_of(spec: str) -> str:
    return spec.partition(":")[0].strip().lower()


def shared_url(provider: str, settings: Settings) -> str | None:
    """Give `base_url` to the first hosted provider that is named, and to no other."""
    named = ((seat, provider_of(spec)) for seat, spec in _named(settings).items() if spec)
    seat, first = next((pair for pair in named if pair[1] != "local"), ("solver", provider))
    if settings.base_url and _own(cast(Seat, seat), settings).base_url:
        raise UsageError(
            f"Both --base-url and [seats.{seat}] give the {seat}'s address", "Give only one of them"
        )
    return settings.base_url if first == provider else None


def resolve(seat: str, provider: str, settings: Settings) -> SeatSettings:
    """Lay a seat's own settings over the shared ones, if those describe its model."""
    own = _own(cast(Seat, seat), settings)
    first = next(filter(None, _named(settings).values()), provider)
    is_first = provider_of(first) == provider and not own.base_url
    if not (is_first or _has_solvers_model(seat, settings)):
        return own
    return replace(SeatSettings(**{name: getattr(settings, name) for name in _SHARED}), **_set(own))


def retuned(own: Settings, given: Collection[str]) -> dict[str, Any]:
    """List the user's present settings that a provider's failure may have asked them to change."""
    names = {*_SHARED, "seats", "prices", "request_timeout"} - {"small", *given}
    values, defaults = dump(own), dump(Settings())
    return {name: values[name] for name in names if values[name] != defaults[name]}


def _own(seat: Seat, settings: Settings) -> SeatSettings:
    own = settings.seats.get(seat, SeatSettings())
    if _named(settings).get(seat) or seat not in _FALLS_BACK:
        return own
    inherited = _own(_FALLS_BACK[seat], settings)
    # A key stays with the address that it was named for.
    return replace(
        replace(inherited, key_variable=None) if own.base_url else inherited, **_set(own)
    )


def _has_solvers_model(seat: str, settings: Settings) -> bool:
    if seat not in _FALLS_BACK or _named(settings)[seat]:
        return seat == "solver"
    return _has_solvers_model(_FALLS_BACK[seat], settings)


def _set(values: SeatSettings) -> dict[str, Any]:
    return {name: value for name, value in asdict(values).items() if value is not None}


def _named(settings: Settings) -> dict[str, str | None]:
    return {
        "solver": settings.model,
        "reviewer": settings.reviewer_model,
        "strong": settings.strong_model,
        "tester": settings.tester_model,
        "referee": settings.referee_model,
    }
