"""Wraps a command so that the project's `services` are up before it starts, and end with it."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from arena.system.files import write_whole
from arena.workspace.environment.built import SERVICE_FAILED

_SCRIPT = Path(__file__).with_name("start_services.py")


def around(
    argv: list[str],
    services: Sequence[str],
    scratch: Path,
    plain: Mapping[str, str | None],
    python: Sequence[str],
) -> list[str]:
    """`plain` undoes the variables that are meant for the command alone, such as reporters'."""
    plan = {
        "services": services,
        "shell": argv[0],
        "logs": str(scratch),
        "variables": plain,
        "failed": SERVICE_FAILED,
    }
    # Arena may lie in the project, where a command cannot see it.
    write_whole(script := scratch / _SCRIPT.name, _SCRIPT.read_bytes())
    return [*python, str(script), json.dumps(plan), *argv]


def variables(is_confined: bool) -> dict[str, str]:
    """Ask Landlock's supervisor to lend root's right to change user, which Postgres requires."""
    return {"ARENA_CHANGES_USER": "1"} if is_confined else {}
