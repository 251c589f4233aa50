"""Finds JSON in a model's reply, and builds the schemas that ask for it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from arena.core.text import without_thoughts

_OPENING = re.compile(r'\{\s*"')
# Each failure costs a pass over the text, so endless junk must not be tried to its end.
_MAX_FAILURES = 2000


def objects(text: str) -> Iterator[tuple[dict[str, Any], int, int]]:
    """Find each well-formed JSON object among other text, with its start and end."""
    decoder = json.JSONDecoder(strict=False)
    position = failures = 0
    while failures < _MAX_FAILURES and (match := _OPENING.search(text, position)):
        try:
            value, position = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError):
            position, failures = match.start() + 1, failures + 1
        else:
            yield value, match.start(), position


def last_object(text: str, key: str) -> dict[str, Any] | None:
    found = [value for value, _, _ in objects(without_thoughts(text)) if key in value]
    return found[-1] if found else None


def as_text(value: object) -> str:
    """Turn a JSON value into text that can be stored: JSON can spell half a surrogate pair."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode().replace("\0", "")


def record(**properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def string(longest: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": longest}


def choice(*values: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}


def array(items: dict[str, Any], most: int, least: int = 0) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


def nullable(schema: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "null"}]}
