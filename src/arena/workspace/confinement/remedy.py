"""Finds the setting that would give a failed agent what its confinement denied."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from arena.workspace.confinement.plan import Confinement
from arena.workspace.mounts import covering
from arena.workspace.toolchain import SYSTEM

_NOT_WRITTEN = r"read-only file system|EROFS|resource busy|EBUSY"
_DENIED = r"permission denied|not permitted|EACCES|EPERM"
_NOT_READ = (
    r"no such file|ENOENT|not found|not exist|not accessible|can(?:no|')t (?:open|find|read)"
)
_PATH = re.compile(r"(?<![\w./])~?/[\w./@+~-]{1,250}(?![\w./@+~-]|: (?:line )?\d)")


def settings_for(output: str, confinement: Confinement, is_confined: bool) -> list[str]:
    """List settings, as they are written in the user's file."""
    # Variables are withheld also where there is no sandbox.
    found = list(_for_paths(output, confinement)) if is_confined else []
    words = set(re.findall(r"\w+", output))
    found += [f'agent_env = ["{name}"]' for name in confinement.withheld if name in words]
    return list(dict.fromkeys(found))[:3]


def _for_paths(output: str, confinement: Confinement) -> Iterator[str]:
    complaint = re.compile(f"{_NOT_WRITTEN}|{_DENIED}|{_NOT_READ}", re.IGNORECASE)
    closed = (*confinement.private, *map(Path, SYSTEM))
    # A named agent reports in JSON, where one line holds a command and all its output.
    for line in filter(complaint.search, re.split(r'\n|\\n|", ?"', output)):
        for name in _PATH.findall(line):
            path = Path(os.path.realpath(os.path.expanduser(name.rstrip("."))))
            mount = covering(confinement.mounts, path)
            if not mount or any(path.is_relative_to(other) for other in closed):
                continue
            if re.search(_NOT_WRITTEN, line, re.IGNORECASE):
                yield f'agent_write = ["{_to_write(path)}"]'
            elif mount.kind == "hide" and os.path.exists(path):
                yield f'agent_read = ["{path}"]'
            elif not confinement.can_mount and re.search(_DENIED, line, re.IGNORECASE):
                yield f'agent_write = ["{_to_write(path)}"]'


def _to_write(path: Path) -> Path:
    """Choose the file itself if it exists, else its folder, but never the whole home."""
    return path if os.path.exists(path) or path.parent == Path.home().resolve() else path.parent
