"""Turns one settings file, or the flags, into checked values under their fields' names."""

import difflib
import reprlib
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from arena.core.errors import UsageError
from arena.formats.encoding import decode_saved
from arena.settings.schema import DEFAULTS, Settings

Values = dict[str, Any]

# The flags' own spellings are accepted in files too.
_ALIASES = {"check": "checks", "holdout": "holdouts", "reviewer": "reviewers"}


def parse(data: bytes, source: str) -> Values:
    try:
        return tomllib.loads(decode_saved(data, source))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{source} is not valid TOML: {error}", "Mend that line") from None
    except (RecursionError, ValueError):
        cause = f"{source} holds a value that is nested too deeply or is too long"
        raise UsageError(cause, "Shorten it") from None


def file_values(table: Values, source: str) -> Values:
    """Read an arena.toml, whose settings may stand at its top, under [tool.arena], or both."""
    top = {key: value for key, value in table.items() if key != "tool"}
    tool = table.get("tool", {})
    if not isinstance(tool, dict) or tool.keys() - {"arena"}:
        raise UsageError(f"{source}: `tool` is not a setting", "Write only [tool.arena] there")
    return joined([checked(top, source), checked(_own_table(table, source), source)], source)


def pyproject_values(table: Values, source: str) -> Values:
    # The standard allows only tables at the top, so a setting there was meant for Arena.
    for key, value in (*table.items(), *table["tool"].items()):
        if _field(key) in DEFAULTS and not isinstance(value, dict):
            raise UsageError(
                f"{source}: `{key}` is outside [tool.arena]", "Move it below that line"
            )
    return checked(_own_table(table, source), source)


def checked(table: Mapping[str, Any], source: str) -> Values:
    """Give each value its field's name and shape. An empty `source` means flags."""
    return joined((_checked_one(key, value, source) for key, value in table.items()), source)


def joined(parts: Iterable[Values], source: str) -> Values:
    """Merge values of equal rank: lists add up, and any other setting must agree with itself."""
    values: Values = {}
    for name, value in (item for part in parts for item in part.items()):
        if name in values and isinstance(value, tuple):
            value = added(values[name], value)
        elif values.get(name, value) != value:
            raise UsageError(f"{source}: `{name}` is given twice, differently", "Keep one of them")
        values[name] = value
    return values


def added(*lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for items in lists for item in items))


def _own_table(table: Values, source: str) -> Values:
    tool = table.get("tool")
    own = tool.get("arena", {}) if isinstance(tool, dict) else {}
    if not isinstance(own, dict):
        raise UsageError(f"{source}: `tool.arena` is not a table", "Write [tool.arena]")
    return own


def _field(key: str) -> str:
    name = key.replace("-", "_")
    return _ALIASES.get(name, name)


def _checked_one(key: str, value: Any, source: str) -> Values:
    name = _field(key)
    if name in ("no_sandbox", "no_tester") and isinstance(value, bool):
        name, value = name.removeprefix("no_"), not value
    where = f"{source}: `{key}`" if source else "--" + name.replace("_", "-")
    if name not in DEFAULTS:
        near = difflib.get_close_matches(name.lower(), DEFAULTS, n=1)
        remedy = f"Did you mean `{near[0]}`?" if near else "See docs/settings.md"
        raise UsageError(f"{where} is not a setting", remedy)
    shaped = (value,) if isinstance(value, str) and DEFAULTS[name] == () else value
    try:
        msgspec.convert({name: shaped}, Settings)
    except msgspec.ValidationError as error:
        raise UsageError(f"{where} cannot be {reprlib.repr(value)}", _expectation(error)) from None
    return {name: tuple(shaped) if isinstance(shaped, list) else shaped}


def _expectation(error: msgspec.ValidationError) -> str:
    text = str(error).partition(" - at ")[0]
    if "matching regex" in text:
        return "Give a value that is not empty"
    return "Choose simple, medium or complex" if "enum" in text else text
