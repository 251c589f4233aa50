"""Saves values from one response for later requests to use, as `${name}`."""

import json
import re
from collections.abc import Mapping
from typing import Any

_NAME = r"\$\{(\w+)\}"


def names_in(value: object) -> set[str]:
    return set(re.findall(_NAME, json.dumps(value, ensure_ascii=False)))


def fill(value: Any, saved: Mapping[str, Any]) -> Any:
    """Replace each `${name}`. A text that is only a name takes the saved value's own type."""
    if isinstance(value, dict):
        return {key: fill(item, saved) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, saved) for item in value]
    if not isinstance(value, str):
        return value
    if whole := re.fullmatch(_NAME, value):
        return saved.get(whole[1], value)
    return re.sub(_NAME, lambda found: str(saved.get(found[1], found[0])), value)


def pick(body: str, places: Mapping[str, str]) -> dict[str, Any]:
    """Pick the values at those dotted places that the JSON body has."""
    found = {}
    for name, place in places.items():
        try:
            value = json.loads(body)
            for step in place.removeprefix("$.").split("."):
                value = value[int(step) if isinstance(value, list) else step]
        except (ValueError, LookupError, TypeError, RecursionError):
            continue
        found[name] = value
    return found
