"""Shows Python code the user's own PYTHONPATH, and keeps the reporters on that of its children."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

hook: Any = __import__("_arena_hook")
_OURS = {name: os.environ.get(name, "") for name in ("ARENA_CHECKOUT", "ARENA_ORIGIN")}


def _hide() -> None:
    """Change `os.environ` alone. A child that inherits the real environment still reports."""
    variables: Any = vars(os.environ)["_data"]
    entries = os.environ.get("PYTHONPATH", "").split(":")
    if hook.HERE not in entries:
        return
    own = ":".join(entry for entry in entries if entry != hook.HERE)
    if own:
        variables[b"PYTHONPATH"] = os.fsencode(own)
    else:
        del variables[b"PYTHONPATH"]


def _is_copy(env: Any) -> bool:
    return any(item == ("ARENA_CHECKOUT", _OURS["ARENA_CHECKOUT"]) for item in env.items())


def _with_reporters(env: Any) -> Any:
    # tox and nox make the tests' environment from nothing. A test that does so is left alone.
    is_launcher = hook.BUSY not in os.environ and ("tox" in sys.modules or "nox" in sys.modules)
    if env is None or not (is_launcher or _is_copy(env)):
        return env
    entries = os.fsdecode(env.get("PYTHONPATH", "")).split(":")
    search = ":".join([hook.HERE, *(entry for entry in entries if entry != hook.HERE)])
    return {**env, **_OURS, "PYTHONPATH": search.rstrip(":")}


def _passing_on(owner: Any, name: str, position: int) -> None:
    """Wrap a function that starts a program, and takes its environment at this position."""
    start = getattr(owner, name)

    def start_with_reporters(*given: Any, **named: Any) -> Any:
        if len(given) > position:
            given = (*given[:position], _with_reporters(given[position]), *given[position + 1 :])
        return start(*given, **named)

    setattr(owner, name, start_with_reporters)


def install() -> None:
    _hide()
    _passing_on(os, "execve", 2)
    hook.after_import("subprocess", lambda module: _passing_on(module.Popen, "_execute_child", 7))
