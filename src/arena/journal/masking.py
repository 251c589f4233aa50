"""Keeps secrets out of events, and puts them back for the run that needs its own record."""

import json
from dataclasses import replace
from typing import Any

import msgspec

from arena.core.codec import dump, load
from arena.core.record import Event, Record
from arena.system import secrets
from arena.system.secrets import MASK, Secrets, map_strings

# Names what each mask in the event stands for, in order: a variable, or None for literal text.
# It stands apart from the text, so that no model can write a mask that turns into a secret.
_MASKED = "masked_variables"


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


def restored(event: Event) -> Event:
    """Put back each secret whose variable is set. Nothing made from the result may be stored."""
    if _MASKED not in event.data:
        return event
    data, values = dict(event.data), secrets.by_name()
    originals = iter([values.get(name, MASK) for name in data.pop(_MASKED)])

    def restore(text: str) -> str:
        first, *rest = text.split(MASK)
        return first + "".join(next(originals, MASK) + part for part in rest)

    return replace(event, data=map_strings(data, restore))


def missing_variables(event: Event) -> list[str]:
    names = set(filter(None, event.data.get(_MASKED, ()))) - secrets.by_name().keys()
    return sorted({name.partition(".")[0] for name in names})


def _masked(data: dict[str, Any], known: Secrets) -> dict[str, Any]:
    names: list[str | None] = []

    def mask(name: str | None) -> str:
        names.append(name)
        return MASK

    masked: dict[str, Any] = map_strings(data, lambda text: known.replace(text, mask))
    return masked | {_MASKED: names} if any(names) else data


def _json(data: object) -> str:
    return json.dumps(data, separators=(",", ":"))
