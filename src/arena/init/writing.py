"""Adds settings to a file, and keeps all that it holds: values, comments and layout."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Array

from arena.core.errors import UsageError
from arena.formats.encoding import decode_saved
from arena.settings.parsing import added, parse

Values = Mapping[str, Any]

_REASONS = {
    "checks": "A change is approved only if these pass.",
    "setup": "Installs the dependencies anew whenever a change touches them.",
    "services": "Started inside each check's sandbox.",
    "carry": "Ignored files that the checks need.",
    "allow_failing": "These failed before any change. Take a line out to have its test mended.",
    "check_timeout": "Seconds.",
}
_LINE = 100


def with_settings(data: bytes, name: str, values: Values) -> bytes:
    """Give a project's file with `values` at its top. A list that it has there grows."""
    text = decode_saved(data, name)
    document, new = tomlkit.parse(text), []
    for key, value in values.items():
        if key in document:
            _set(document, key, value)
        else:
            new.append(f"# {_REASONS[key]}\n{key} = {_item(key, value).as_string()}\n")
    # Before all else, since after a table's heading they would belong to that table.
    return _saved("\n".join(filter(None, [*new, document.as_string()])), data, name)


def with_own_settings(data: bytes, name: str, project: Path, values: Values) -> bytes:
    """Give the user's own file with `values` in the table for one project."""
    document = tomlkit.parse(decode_saved(data, name))
    projects = document.setdefault("project", tomlkit.table(is_super_table=True))
    known = next((key for key in projects if Path(key).expanduser().resolve() == project), None)
    table = projects[known] if known else projects.setdefault(str(project), {})
    for key, value in values.items():
        _set(table, key.replace("_", "-") if key.replace("_", "-") in table else key, value)
    return _saved(document.as_string(), data, name)


def _set(table: Any, key: str, value: Any) -> None:
    old = table.get(key)
    if isinstance(old, Array):
        old.extend(one for one in value if one not in old)
    elif isinstance(old, str) and isinstance(value, tuple):
        table[key] = _item(key, added([str(old)], value))
    else:
        table[key] = _item(key, value)


def _item(key: str, value: Any) -> Any:
    if isinstance(value, tuple):
        array = tomlkit.array()
        array.extend(_item(key, one) for one in value)
        return array.multiline(len(key) + len(array.as_string()) > _LINE)
    is_quoting = isinstance(value, str) and '"' in value and "'" not in value
    if is_quoting and value.isprintable():
        return tomlkit.string(value, literal=True)
    return tomlkit.item(value)


def _saved(text: str, old: bytes, name: str) -> bytes:
    """Encode the text with the file's own line ends, and make sure that Arena will read it."""
    is_windows = b"\r\n" in old.replace(b"\0", b"")
    try:
        data = (text.replace("\n", "\r\n") if is_windows else text).encode()
        parse(data, name)
    except (UnicodeError, UsageError):
        cause = f"The settings cannot be added to {name} as it is written"
        raise UsageError(cause, "Use plain tables there, and paths that are UTF-8") from None
    return data
