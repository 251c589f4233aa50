"""Plans what a sandboxed command sees. A back end carries the plan out."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from arena.settings import Home

Kind = Literal["read", "write", "layer", "empty", "hide", "link"]

SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private")
_SECRETS_IN_HOME = (".cargo/credentials", ".cargo/credentials.toml")


class Mount(NamedTuple):
    """Describes a mount. `layer` discards writes, `empty` is a new folder, `hide` covers a path."""

    kind: Kind
    target: Path
    source: Path = Path()


def closed(home: Home, readable: Iterable[Path], writable: Iterable[Path]) -> list[Mount]:
    """Plan a check's mounts: only what is listed, since `/` would expose the host's sockets."""
    shown = _outermost(readable)
    mounts = [Mount("empty", Path(path)) for path in ("/tmp", "/var/tmp", Path.home())]
    for path in shown:
        is_alias = path.is_symlink() and any(path.resolve().is_relative_to(p) for p in shown)
        mounts.append(Mount("link" if is_alias else "read", path, path.resolve()))
    mounts += [Mount("write", path, path) for path in writable]
    # Go's cache is keyed by content, so sharing it cannot make a stale build pass.
    if (cache := Path.home() / ".cache/go-build").is_dir():
        mounts.append(Mount("layer", cache, cache))
    secrets = [*map(Path, SYSTEM_SECRETS), *(Path.home() / name for name in _SECRETS_IN_HOME)]
    exposed = [m.target for m in mounts if m.kind in ("read", "write")]
    return mounts + [
        Mount("hide", path)
        for path in (*secrets, *private(home))
        if path.exists() and any(path.is_relative_to(folder) for folder in exposed)
    ]


def in_order(machine: list[Mount], root: Path, checkout: list[Mount]) -> list[Mount]:
    """Sort outer mounts first, and put the checkout over whatever stood at the project's path."""
    kept = [mount for mount in machine if not mount.target.is_relative_to(root)]
    return sorted(kept + checkout, key=lambda mount: len(mount.target.parts))


def covering(mounts: Iterable[Mount], path: Path) -> Mount | None:
    """Find the mount that decides for a path: the innermost, and of equal ones the last."""
    above = {path, *path.parents}
    over = [mount for mount in mounts if mount.target in above]
    return max(reversed(over), key=lambda mount: len(mount.target.parts), default=None)


def with_possible_layers(mounts: list[Mount], layers: bool) -> list[Mount]:
    """Make each folder read-only that cannot have its layer."""
    return [
        m._replace(kind="read") if m.kind == "layer" and not (layers and can_layer(m.source)) else m
        for m in mounts
    ]


def can_layer(folder: Path) -> bool:
    """In a user namespace, Linux lays no layer over a folder that has a mount inside it."""
    if not os.path.isdir(folder):
        return False
    escaped = re.sub(rb"[ \t\n\\]", lambda m: b"\\%03o" % m[0][0], os.fsencode(folder.resolve()))
    rows = Path("/proc/self/mounts").read_bytes().splitlines()
    return not any(row.split(b" ")[1].startswith(escaped + b"/") for row in rows)


def private(home: Home) -> tuple[Path, ...]:
    # The user's settings may hold the text of holdouts.
    return (home.keys, home.checkouts, home.settings)


def _outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(set(paths)):
        # Sorted, all that a folder holds comes right after it.
        if not (kept and path.is_relative_to(kept[-1])):
            kept.append(path)
    return kept
