"""Reads the settings from flags, files and the environment.

Later sources win: the user's own file, the project's, the environment, then flags.
"""

import dataclasses
import difflib
import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from arena.core.errors import UsageError
from arena.formats.encoding import decode, decode_saved
from arena.settings.home import Home
from arena.settings.schema import ACCUMULATING, CONNECTIONS, USER_ONLY, Settings

_MODELS = ("model", "reviewer_model", "tester_model", "referee_model", "strong_model")
_SEATS = (
    ("solver_cmd", "agent"),
    ("reviewer_cmd", "reviewer_agent"),
    ("tester_model", "tester_cmd", "tester_agent"),
)
# The flags' own spellings are accepted in files too.
_ALIASES = {"check": "checks", "holdout": "holdouts", "reviewer": "reviewers"}
_VARIABLES = {
    "ARENA_MODEL": "model",
    "ARENA_JOURNAL_URL": "journal_url",
    "ARENA_TEMPORAL_ADDRESS": "temporal_address",
}


def load(
    flags: Mapping[str, Any],
    *,
    home: Home,
    root: Path | None = None,
    read: Callable[[str], bytes | None] = lambda _: None,
    warn: Callable[[str], None] = lambda _: None,
) -> Settings:
    """Merge every source. `read` gives a project file from the base, never from the candidate."""
    user = _user_values(home, root)
    given = _given(flags)
    environment = {name: os.environ[v] for v, name in _VARIABLES.items() if os.environ.get(v)}
    project = _trusted(*_project_values(read), {**user, **given}, home, warn)
    merged: dict[str, Any] = {}
    for source in (user, project, environment, given):
        for name, value in (_vacated(source) | source).items():
            if name in ACCUMULATING:
                value = tuple(dict.fromkeys((*merged.get(name, ()), *value)))
            merged[name] = value
    return _consistent(msgspec.convert(merged, Settings))


def restore(stored: Mapping[str, Any], flags: Mapping[str, Any], local: Settings) -> Settings:
    """Rebuild a run's settings from its journal, with this machine's connections and new flags."""
    connections = {name: getattr(local, name) for name in CONNECTIONS}
    given = _given(flags)
    # An agent's failure names one of these, and the user then resumes.
    for name in ("agent_read", "agent_write", "agent_env"):
        connections[name] = tuple(dict.fromkeys((*stored.get(name, ()), *getattr(local, name))))
    merged = {**stored, **connections, **_vacated(given), **given}
    return _consistent(msgspec.convert(merged, Settings))


def refuse_connections(keywords: Iterable[str]) -> None:
    """Refuse connection settings for one run: the journal is open before they are read."""
    if named := [name for name in keywords if name in CONNECTIONS]:
        raise UsageError(
            f"`{named[0]}` belongs to the machine, not to one run",
            f"Set it in {Home.find().settings}",
        )


def _given(flags: Mapping[str, Any]) -> dict[str, Any]:
    return _checked({k: v for k, v in flags.items() if v is not None and v != ()}, "")


def _vacated(source: Mapping[str, Any]) -> dict[str, Any]:
    """Clear the earlier choice of solver or reviewer when a later source makes its own."""
    vacated: dict[str, Any] = {n: None for seat in _SEATS if source.keys() & seat for n in seat}
    return vacated | ({"tester": True} if "tester_cmd" in vacated else {})


def _user_values(home: Home, root: Path | None) -> dict[str, Any]:
    try:
        table = _parse(home.settings.read_bytes(), str(home.settings))
    except FileNotFoundError:
        return {}
    projects = table.pop("project", {})
    if not isinstance(projects, dict) or not all(isinstance(t, dict) for t in projects.values()):
        raise UsageError(f"{home.settings}: `project` is malformed", 'Write [project."/its/path"]')
    values = _checked(table, str(home.settings))
    for path, own in projects.items():
        if Path(path).expanduser().resolve() == root:
            own = _checked(own, str(home.settings))
            values |= _vacated(own) | own
    return values


def _project_values(read: Callable[[str], bytes | None]) -> tuple[dict[str, Any], str]:
    if (data := read("arena.toml")) is not None:
        table = _parse(data, "arena.toml")
        return _checked(_tool_table(table) or table, "arena.toml"), "arena.toml"
    data = read("pyproject.toml")
    # A broken pyproject.toml may be the very task, so it matters only if it speaks of Arena.
    if data is None or "tool.arena" not in decode(data):
        return {}, ""
    return _checked(_tool_table(_parse(data, "pyproject.toml")), "pyproject.toml"), "pyproject.toml"


def _tool_table(table: dict[str, Any]) -> dict[str, Any]:
    tool = table.get("tool")
    own = tool.get("arena") if isinstance(tool, dict) else None
    return own if isinstance(own, dict) else {}


def _trusted(
    values: dict[str, Any],
    source: str,
    own: Mapping[str, Any],
    home: Home,
    warn: Callable[[str], None],
) -> dict[str, Any]:
    refused = [name for name in values if name in USER_ONLY]
    if "base_url" in values and "base_url" not in own:
        # Without its endpoint, the project's model would go to a provider that nobody chose.
        refused += [name for name in _MODELS if name in values]
    if refused:
        warn(
            f"Ignored in {source}, since a project cannot set them: {', '.join(refused)}. "
            f"Give them as flags or in {home.settings}."
        )
    return {name: value for name, value in values.items() if name not in refused}


def _parse(data: bytes, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(decode_saved(data, source))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{source} is not valid TOML: {error}", "Mend that line") from None


def _checked(table: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Give each value its field's name and shape. An empty `source` means flags."""
    defaults = {f.name: f.default for f in dataclasses.fields(Settings)}
    values: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        name = _ALIASES.get(name, name)
        if name in ("no_sandbox", "no_tester") and isinstance(value, bool):
            name, value = name.removeprefix("no_"), not value
        where = f"{source}: `{key}`" if source else "--" + name.replace("_", "-")
        if name not in defaults:
            near = difflib.get_close_matches(name, defaults, n=1)
            remedy = f"Did you mean `{near[0]}`?" if near else "See docs/settings.md"
            raise UsageError(f"{where} is not a setting", remedy)
        values[name] = (value,) if isinstance(value, str) and defaults[name] == () else value
        try:
            msgspec.convert({name: values[name]}, Settings)
        except msgspec.ValidationError as error:
            raise UsageError(f"{where} cannot be {value!r}", _expectation(error)) from None
    return values


def _expectation(error: msgspec.ValidationError) -> str:
    text = str(error).partition(" - at ")[0]
    if "matching regex" in text:
        return "Give a value that is not empty"
    return "Choose simple, medium or complex" if "enum" in text else text


def _consistent(settings: Settings) -> Settings:
    for seat in _SEATS:
        if len(filled := [name for name in seat if getattr(settings, name)]) > 1:
            flags = " and ".join("--" + name.replace("_", "-") for name in filled)
            raise UsageError(f"{flags} fill the same seat", "Give only one of them")
    if (settings.clean_rounds or 1) > settings.max_rounds:
        raise UsageError("--clean-rounds is above --max-rounds", "Raise --max-rounds")
    return settings
