"""Reads and restores files that hold both the project's own settings and its runner's."""

import copy
import json
import re
import tomllib
from collections.abc import Iterable, Sequence
from typing import Any

from arena.checks.runners.registry import RUNNERS
from arena.formats.encoding import decode
from arena.languages.base import Key
from arena.languages.registry import BY_MANIFEST


def runner_keys(name: str, tools: Iterable[str], scripts: Iterable[str]) -> list[Key]:
    """List the runner's settings in a manifest, given the check's programs and package scripts."""
    own = [tuple(key.split(".")) for each in RUNNERS for file, key in each.sections if file == name]
    return own + BY_MANIFEST[name].runner_keys(name, sorted(tools), sorted(scripts))


def load(name: str, data: bytes | None) -> dict[str, Any] | None:
    """Parse a manifest, or give None. An INI file's sections stay text, by their tool."""
    text = decode(data or b"")
    if name.endswith(".cfg"):
        return _load_ini(text)
    try:
        table = tomllib.loads(text) if name.endswith(".toml") else json.loads(text or "{}")
    except (ValueError, RecursionError):
        return None
    return table if isinstance(table, dict) else None


def value_at(table: Any, key: Key) -> Any:
    for part in key:
        table = table.get(part) if isinstance(table, dict) else None
    return table


def restored(name: str, old: bytes | None, new: bytes | None, keys: Sequence[Key]) -> bytes | None:
    """Give `new` with the old values at `keys`; `new` itself if it has them."""
    before, after = load(name, old), load(name, new)
    if before is None:
        # Mending the file may be the very task.
        return new
    if after is None:
        return old
    changed = [key for key in keys if value_at(before, key) != value_at(after, key)]
    if not changed:
        return new
    table = copy.deepcopy(after)
    for key in changed:
        _put(table, key, value_at(before, key))
    if name.endswith(".cfg"):
        return "".join(table.values()).encode()
    text = _dump_toml(table) if name.endswith(".toml") else json.dumps(table, indent=2)
    return text.encode(errors="replace")


def _put(table: dict[str, Any], key: Key, value: Any) -> None:
    for part in key[:-1]:
        if not isinstance(table.get(part), dict):
            table[part] = {}
        table = table[part]
    if value is None:
        table.pop(key[-1], None)
    else:
        table[key[-1]] = value


def _load_ini(text: str) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for section in re.split(r"(?m)^(?=\[)", text):
        header = re.match(r"\[(?:tool:)?(\w+)", section)
        tool = header[1] if header else ""
        table[tool] = f"{table.get(tool, '')}{section.rstrip()}\n\n"
    return table


def _dump_toml(table: dict[str, Any]) -> str:
    # Slow to import, and few changes touch a runner's settings.
    import tomlkit

    return tomlkit.dumps(table)
