"""Keeps secrets out of events, and puts them back for the run that needs its own record."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from arena.core.codec import dump, load
from arena.core.errors import UsageError
from arena.core.events import Dispatched, Resumed, Started
from arena.core.record import Event, Record
from arena.system import secrets
from arena.system.secrets import MASK, Secrets, map_strings

# Names what each mask in the event stands for, in order: a variable, or None for literal text.
# It stands apart from the text, so that no model can write a mask that turns into a secret.
_MASKED = "masked_variables"
_GIVEN = (Started.EVENT, Resumed.EVENT)


def stored_form(record: Record) -> str:
    data, known = dump(record), secrets.known()
    text = _json(data)
    if not any(_json(value)[1:-1] in text for value in known.values.values()):
        return text
    masked = _masked(data, known)
    try:
        load(masked, type(record))
    except msgspec.ValidationError:
        # A password that is one of Arena's own words, such as a status.
        masked = _masked(data, known.distinctive)
    return _json(masked)


def is_masked(event: Event) -> bool:
    return _MASKED in event.data


def restored(event: Event) -> Event:
    """Put back each secret whose variable is set. Nothing made from the result may be stored."""
    if not is_masked(event):
        return event
    data, values = dict(event.data), secrets.by_name()
    originals = iter([values.get(name, MASK) for name in data.pop(_MASKED)])

    def restore(text: str) -> str:
        first, *rest = text.split(MASK)
        return first + "".join(next(originals, MASK) + part for part in rest)

    return replace(event, data=map_strings(data, restore))


def is_own(events: Sequence[Event]) -> bool:
    """Tell whether a run stayed on this machine. A worker must never fill a mask with its key."""
    return not any(event.kind == Dispatched.EVENT for event in events)


def as_given(events: Sequence[Event]) -> list[Event]:
    """Put the secrets back in a run's task and settings, which the work is made from."""
    masked = [event for event in events if event.kind in _GIVEN and is_masked(event)]
    names = {name for event in masked for name in event.data[_MASKED] if name}
    if names and not is_own(events):
        raise UsageError(
            f"The run's task or commands hold the value of {_variable(names)}, "
            "and the fleet is sent no secrets",
            "Name the variable in single quotes, with `allow_env` for a check, and run it again",
        )
    if missing := names - secrets.by_name().keys():
        raise UsageError(
            f"The run's task or commands hold the value of {_variable(missing)}, which is not set",
            "Set it again: the journal keeps no secrets",
        )
    return [restored(event) if event.kind in _GIVEN else event for event in events]


def _variable(names: set[str]) -> str:
    return "$" + min(names).partition(".")[0]


def _masked(data: dict[str, Any], known: Secrets) -> dict[str, Any]:
    names: list[str | None] = []

    def mask(name: str | None) -> str:
        names.append(name)
        return MASK

    masked: dict[str, Any] = map_strings(data, lambda text: known.replace(text, mask))
    return masked | {_MASKED: names} if any(names) else data


def _json(data: object) -> str:
    return json.dumps(data, separators=(",", ":"))
