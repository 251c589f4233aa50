"""Works out what a candidate changes in the user's working tree, and what stands in its way."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from arena.workspace.git import split
from arena.workspace.merge import merge
from arena.workspace.store import SUBMODULE, Change, Store
from arena.workspace.transaction import Conflict


def merged_into(store: Store, current: str, base: str, tree: str, remedy: str) -> str:
    """Merge the change from `base` to `tree` into the user's files, or raise `Conflict`."""
    merged = merge(store, base, current, tree)
    if merged.conflicts:
        raise conflict(merged.conflicts, remedy)
    return merged.tree


def conflict(paths: Sequence[str], remedy: str) -> Conflict:
    names = ", ".join(paths[:10])
    return Conflict(f"Nothing was changed: the patch conflicts with your own {names}", remedy)


def changes_on_disk(store: Store, current: str, wanted: str) -> list[Change]:
    """List the files to write and remove. Raises `Conflict` for what no tree shows."""
    changes = list(store.changes(current, wanted))
    if moved := [c.path for c in changes if SUBMODULE in (e.mode for e in (c.old, c.new) if e)]:
        raise Conflict(
            f"Nothing was changed: the patch changes the submodule {', '.join(moved[:10])}",
            "Bring it to that commit with git, or take the patch with --branch",
        )
    root = store.project.root
    absent = {c.path for c in changes if c.old and not os.path.lexists(root / c.path)}
    if absent and store.project.git_dir:
        # Outside a sparse cone a file is in the tree and not on the disk.
        listed = split(store.project.git("ls-files", "-z", "-t"))
        absent &= {row[2:] for row in listed if row.startswith("S ")}
        changes = [replace(c, old=None) if c.path in absent else c for c in changes]
    if blocked := list(_in_the_way(root, changes)):
        raise conflict(blocked, "Git ignores what is there now. Move it away, and try again")
    return changes


def _in_the_way(root: Path, changes: list[Change]) -> Iterator[str]:
    """Yield the new paths that an ignored file blocks. The merge cannot see such files."""
    leaving = {root / change.path for change in changes if change.new is None}
    for change in changes:
        if change.old is not None:
            continue
        path = root / change.path
        above = [root / parent for parent in Path(change.path).parents]
        walls = [p for p in above if p.is_symlink() or p.is_file()]
        if not walls and path.is_dir() and not path.is_symlink():
            walls = [p for p in path.rglob("*") if p.is_symlink() or not p.is_dir()]
        elif not walls and os.path.lexists(path):
            walls = [path]
        if set(walls) - leaving:
            yield change.path
