"""Adds the hook to Claude Code's settings, or removes it, and changes nothing else."""

import json
import math
import re
import shlex
from pathlib import Path, PurePath
from typing import Any

from arena.core.errors import UsageError
from arena.formats.encoding import decode
from arena.integrations.hook_call import DELEGATING_TOOLS, READING_TOOLS, TOOL_EVENTS
from arena.system.files import write_whole

Json = dict[str, Any]
_EVENTS = ("UserPromptSubmit", *TOOL_EVENTS, "Stop")
# Every tool but those that change no file, so that reading costs the agent no time.
_WRITING_TOOLS = f"^(?!(?:{'|'.join(READING_TOOLS + DELEGATING_TOOLS)})$).+"
# Claude Code ends a hook at its time-out. A run's own limit should come first, and say why.
_SPARE_SECONDS = 60


def install(file: Path, command: str, max_time: float) -> bool:
    """Install the hook in place of any earlier one. Return False if nothing changed."""
    entry = {"type": "command", "command": command, "timeout": _SPARE_SECONDS}
    entries = dict.fromkeys(_EVENTS, entry)
    entries["Stop"] = {**entry, "timeout": math.ceil(max_time) + _SPARE_SECONDS}
    return _edit(file, entries)


def uninstall(file: Path) -> bool:
    return _edit(file, {})


def _edit(file: Path, entries: dict[str, Json]) -> bool:
    # A link into someone's dotfiles stays a link.
    real = file.resolve()
    data = real.read_bytes() if real.exists() else b""
    text = decode(data)
    settings = _parse(text, file)
    merged = merge(settings, entries)
    if merged == settings:
        return False
    mode = real.stat().st_mode & 0o777 if real.exists() else 0o644
    write_whole(real, _encode_like(merged, text, b"\r\n" in data), mode)
    return True


def merge(settings: Json, entries: dict[str, Json]) -> Json:
    """Return `settings` with `entries` as Arena's only hooks."""
    hooks = dict(settings.get("hooks") or {})
    for event in _EVENTS:
        groups = hooks.get(event) or []
        own = [hook for group in groups for hook in _hooks_of(group) if _is_arena_hook(hook)]
        wanted = [entries[event]] if event in entries else []
        if own == wanted:
            continue
        kept = [rest for group in groups for rest in _without_own(group)]
        matcher = {"matcher": _WRITING_TOOLS} if event in TOOL_EVENTS else {}
        hooks[event] = kept + [{**matcher, "hooks": [entry]} for entry in wanted]
        if not hooks[event]:
            del hooks[event]
    if hooks or not settings.get("hooks"):
        return {**settings, "hooks": hooks} if hooks else settings
    return {key: value for key, value in settings.items() if key != "hooks"}


def _hooks_of(group: object) -> list[object]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def _without_own(group: Any) -> list[object]:
    others = [hook for hook in _hooks_of(group) if not _is_arena_hook(hook)]
    if others == _hooks_of(group):
        return [group]
    return [{**group, "hooks": others}] if others else []


def _is_arena_hook(hook: object) -> bool:
    """Tell whether a hook only calls Arena. A command that does more belongs to the user."""
    command = hook.get("command") if isinstance(hook, dict) else None
    if not isinstance(command, str):
        return False
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return False
    is_alone = not any(re.fullmatch(r"[;&|<>()]+", word) for word in words)
    is_script = words[1:2] == ["hook"] and PurePath(words[0]).name == "arena"
    return is_alone and (is_script or words[1:5] == ["-P", "-m", "arena", "hook"])


def _parse(text: str, file: Path) -> Json:
    remedy = "Mend it and try again; it was left as it is"
    try:
        settings = json.loads(text.rstrip() or "{}", object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        cause = f"{file} is not valid JSON at line {error.lineno}: {error.msg}"
        raise UsageError(cause, f"JSON allows no comments or trailing commas. {remedy}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} cannot be merged: {error}", remedy) from None
    hooks = (settings.get("hooks") or {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict):
        raise UsageError(f"{file} and its `hooks` must be JSON objects", remedy)
    for event in _EVENTS:
        if not isinstance(hooks.get(event) or [], list):
            raise UsageError(f"{file}: `hooks.{event}` must be a list", remedy)
    return dict(settings)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} stands twice, and one would be lost")
        found[key] = value
    return found


def _encode_like(settings: Json, before: str, is_crlf: bool) -> bytes:
    """Encode settings as UTF-8, keeping the file's own indentation and line ends."""
    indent = re.search(r"^([ \t]+)\S", before, re.MULTILINE)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    # Half a surrogate pair goes back as the escape that it came as.
    return text.replace("\n", "\r\n" if is_crlf else "\n").encode(errors="backslashreplace")
