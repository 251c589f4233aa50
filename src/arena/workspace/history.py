"""Gives a checkout a git directory with its own tree, the base and the user's history.

The store holds every seat's work, so a checkout borrows none of it, and gets copies instead.
"""

import os
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from arena.system.files import remove
from arena.workspace.git import alternates, git, lines, split
from arena.workspace.store import SUBMODULE, Store, lay_git_dir

_IDENTITY = "[user]\nname = Arena\nemail = arena@localhost\n"


@dataclass(frozen=True)
class History:
    store: Store
    base: str
    # The user's commit that the base is put on.
    head: str | None
    # Whether the user's objects and tags are lent.
    is_shared: bool = True

    def without(self, tree: str) -> "History":
        """Leave the user's history out if it holds any of what `tree` adds to the base."""
        project = self.store.project
        if project.git_dir is None or tree == self.base:
            return self
        asked = lines(_new_objects(self.store, self.base, tree))
        found = project.git("cat-file", "--batch-check=%(objectsize)", stdin=asked).splitlines()
        is_held = any(size.isdigit() and int(size) for size in found)
        return History(self.store, self.base, None, is_shared=False) if is_held else self

    def lay(self, own: Path, tree: str, index: Path, kept: Path) -> dict[Path, Path]:
        """Create the git directory `own`, and map each place in it to the objects to show there.

        The base's objects stay in `kept` from one checkout to the next.
        """
        project, commit = self.store.project, self.store.commit(self.base, self.head)
        lay_git_dir(own, project.object_format)
        with (own / "config").open("a") as config:
            config.write(_IDENTITY)
        (own / "refs/heads/main").write_text(commit + "\n")
        shutil.copy2(index, own / "index")
        if (exclude := self.store.path / "info/exclude").exists():
            shutil.copy(exclude, own / "info/exclude")
        if tree != self.base:
            self._copy(_new_objects(self.store, self.base, tree), own / "objects")
        lent = [self._base_objects(commit, kept)]
        if self.is_shared and project.common_dir:
            lent += self.store.object_dirs[1:]
            (own / "packed-refs").write_bytes(self._tags)
            if (project.common_dir / "shallow").exists():
                shutil.copy(project.common_dir / "shallow", own / "shallow")
        places = {own / f"borrowed{number}": path for number, path in enumerate(lent)}
        (own / "objects/info/alternates").write_text("".join(f"../{p.name}\n" for p in places))
        return places

    @cached_property
    def _tags(self) -> bytes:
        project = self.store.project
        # A worker borrows objects from a store, and has no repository to name tags.
        if project.git_dir is None:
            return b""
        return project.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")

    def _base_objects(self, commit: str, kept: Path) -> Path:
        if not (kept / commit).exists():
            remove(kept)
            new = _new_objects(self.store, self.head or self.store.empty, self.base)
            self._copy([commit, *new], kept / "draft")
            (kept / "draft").rename(kept / commit)
        return kept / commit

    def _copy(self, names: list[str], target: Path) -> None:
        (target / "pack").mkdir(parents=True, exist_ok=True)
        # Git drafts a pack in its own object folder, and cannot rename it to another disk.
        env = {
            "GIT_DIR": str(self.store.path),
            "GIT_OBJECT_DIRECTORY": str(target),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": alternates(self.store.object_dirs),
            "GIT_CONFIG_GLOBAL": os.devnull,
        }
        # With no deltas, no object is stored as a difference from one that is left out.
        words = ("pack-objects", "-q", "--window=0", "--no-reuse-delta", "--compression=1")
        git(*words, str(target / "pack/pack"), cwd=target, env=env, stdin=lines(names))


def _new_objects(store: Store, old: str, new: str) -> list[str]:
    """List the tree `new`, and each folder and file in it that differs from `old`."""
    fields = split(store.git("diff-tree", "-r", "-t", "-z", "--no-renames", old, new))
    rows = (about.split() for about in fields[::2])
    return [new, *(name for _, mode, _, name, how in rows if how != "D" and mode != SUBMODULE)]
