"""Runs Arena's built-in checks. Each is one string, such as `@page index.html`."""

from importlib import import_module
from typing import TYPE_CHECKING

from arena.core.errors import UsageError
from arena.core.evidence import is_builtin

if TYPE_CHECKING:
    from arena.checks.context import Builtin

NAMES = ("page", "service", "speed", "lint", "prose")


def parse(command: str) -> "Builtin":
    """Read a check's line. Nothing runs, and no file of the project is opened."""
    name, *rest = command.split(maxsplit=1) or [""]
    if not is_builtin(name) or name[1:] not in NAMES:
        known = ", ".join(f"@{known}" for known in NAMES)
        raise UsageError(f"There is no built-in check {name!r}", f"Use one of {known}")
    module = import_module(f"{__name__}.{name[1:]}.check")
    check: Builtin = module.parse(command, "".join(rest).strip())
    return check
