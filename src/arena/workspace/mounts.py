"""Plans what a sandboxed command sees. Either backend carries the plan out."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from arena.settings import Home

Kind = Literal["read", "write", "layer", "empty", "hide", "link"]

_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private")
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
    secrets = [*map(Path, _SECRETS), *(Path.home() / name for name in _SECRETS_IN_HOME)]
    exposed = [m.target for m in mounts if m.kind in ("read", "write")]
    return mounts + [
        Mount("hide", path)
        for path in (*secrets, *_private(home))
        if path.exists() and any(path.is_relative_to(folder) for folder in exposed)
    ]


def opened(home: Home, guarded: Iterable[Path], hidden: Iterable[Path]) -> list[Mount]:
    """Plan an outside agent's mounts: the whole machine, less all that could forge a verdict."""
    installation = [Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[2]]
    installation += [Path(p) for p in sys.path if p.endswith("-packages")]
    own = (home.config, home.data, home.cache, home.models)
    frozen = _outermost(p.resolve() for p in (*guarded, *installation, *own) if p.exists())
    secret = _outermost(p.resolve() for p in (*hidden, *_private(home)) if p.exists())
    # A folder above a mount could be renamed and replaced, unless it is a mount point too.
    pinned = {
        folder
        for path in (*frozen, *secret)
        for folder in path.parents[:-1]
        if os.access(folder.parent, os.W_OK)
        and not any(folder.is_relative_to(other) for other in (*frozen, *secret))
    }
    return [
        Mount("write", Path("/"), Path("/")),
        *(Mount("write", path, path) for path in sorted(pinned)),
        *(Mount("read", path, path) for path in frozen),
        *(Mount("hide", path) for path in secret),
    ]


def in_order(machine: list[Mount], root: Path, checkout: list[Mount]) -> list[Mount]:
    """Sort outer mounts first, and put the checkout over whatever stood at the project's path."""
    kept = [mount for mount in machine if not mount.target.is_relative_to(root)]
    return sorted(kept + checkout, key=lambda mount: len(mount.target.parts))


def _private(home: Home) -> tuple[Path, ...]:
    # The user's settings may hold the text of holdouts.
    return (home.keys, home.checkouts, home.settings)


def _outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(set(paths)):
        # Sorted, all that a folder holds comes right after it.
        if not (kept and path.is_relative_to(kept[-1])):
            kept.append(path)
    return kept
