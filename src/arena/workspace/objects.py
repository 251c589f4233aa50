"""Makes the store's trees whole without the project's objects, which `git gc` may remove."""

import os
from pathlib import Path
from typing import Protocol

from arena.system.files import write_whole
from arena.workspace.git import git, lines, split
from arena.workspace.project import Project

# Fewer objects than this are stored loose, so that packs do not pile up.
_PACKED = 200
_TRANSPORT = ("GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_PROXY", "GIT_HTTP", "GIT_NO_LAZY_FETCH")


class Git(Protocol):
    def __call__(self, *words: str, stdin: bytes = b"", borrow: bool = True) -> bytes: ...


class Keeper:
    """Copies what a tree borrows. A file under `kept/` names each tree that needs no more."""

    def __init__(self, project: Project, path: Path, run: Git) -> None:
        self._project, self._path, self._git = project, path, run
        self._kept = path / "kept"

    def keep(self, tree: str, *, is_snapshot: bool = False) -> str:
        """Copy the objects that the tree borrows, where it differs from the latest snapshot."""
        if not (self._kept / tree).exists():
            borrowed = self._lacking(self._objects(tree), borrow=False)
            if absent := self._lacking(borrowed):
                self._fetch(absent)
                absent = self._lacking(absent)
            self._copy(borrowed - absent)
            if absent:
                return tree
            write_whole(self._kept / tree, b"")
        if is_snapshot and self._latest() != tree:
            write_whole(self._kept / "latest", tree.encode())
        return tree

    def _latest(self) -> str:
        file = self._kept / "latest"
        return file.read_text() if file.exists() else ""

    def _objects(self, tree: str) -> set[str]:
        if latest := self._latest():
            rows = split(self._git("diff-tree", "-r", "-t", "-z", "--no-renames", latest, tree))
            found = (about.split()[1:4:2] for about in rows[::2])
        else:
            found = (r.split(None, 3)[:3:2] for r in split(self._git("ls-tree", "-rtz", tree)))
        # A submodule's commit is in another repository, and a removed file has no object.
        return {tree, *(name for mode, name in found if mode not in ("160000", "000000"))}

    def _lacking(self, names: set[str], *, borrow: bool = True) -> set[str]:
        if not names:
            return names
        words = ("cat-file", "--buffer", "--batch-check=%(objectname)")
        rows = self._git(*words, stdin=lines(names), borrow=borrow).decode().splitlines()
        return {row.split()[0] for row in rows if row.endswith(" missing")}

    def _copy(self, names: set[str]) -> None:
        quickly = ("pack-objects", "-q", "--window=0", "--compression=1")
        if len(names) >= _PACKED:
            (self._path / "objects/pack").mkdir(exist_ok=True)
            self._git(*quickly, "objects/pack/pack", stdin=lines(names))
        elif names:
            pack = self._git(*quickly, "--stdout", stdin=lines(names))
            self._git("unpack-objects", "-q", stdin=pack, borrow=False)

    def _fetch(self, names: set[str]) -> None:
        """Fetch what a partial clone left on its server, as git does for a checkout."""
        if self._project.git_dir is None:
            return
        asked = ("config", "--type=bool", "--get-regexp", r"^remote\..*\.promisor$")
        settings = self._project.git(*asked, allow=(0, 1)).decode().splitlines()
        env = {name: value for name, value in os.environ.items() if name.startswith(_TRANSPORT)}
        remotes = [row[7:-14] for row in settings if row.endswith(" true")]
        if remotes and "GIT_NO_LAZY_FETCH" not in env:
            git(
                *("fetch", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no"),
                *("--no-auto-gc", "--filter=blob:none", "--stdin", "--", remotes[0]),
                cwd=self._project.root,
                env=env,
                stdin=lines(names),
                config=("fetch.negotiationAlgorithm=noop",),
            )
