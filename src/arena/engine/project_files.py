"""Reads the files that instruct Arena, where they are links or where git ignores them."""

import hashlib
import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import PurePosixPath

from arena.formats.encoding import decode
from arena.settings import Home
from arena.settings.sources import Read
from arena.settings.trust import Proposal, Trust
from arena.workspace.git import join, split
from arena.workspace.project import Project
from arena.workspace.store import Store


class ApprovedEdits:
    """Remembers the edits of arena.toml that `init` made, which count before they are committed.

    An approval names the old text too, so it cannot undo a later, stricter commit.
    """

    def __init__(self, project: Project, home: Home) -> None:
        self._project, self._trust = project, Trust(home, project.root)
        folder = PurePosixPath(project.folder)
        self._paths = [str(up / "arena.toml") for up in (folder, *folder.parents)]

    def approve(self, path: str) -> None:
        if (new := self._project.read(path)) is not None:
            self._trust.grant([_edit(path, self.committed(path), new)])

    def committed(self, path: str) -> bytes | None:
        return read_in_tree(self._project.git, self._project.revision("HEAD", "tree"), path)

    def over(self, read: Read) -> dict[str, bytes]:
        """Give each settings file whose edit from the version that `read` gives was approved."""
        there = {p: new for p in self._paths if (new := self._project.read(p)) is not None}
        return {p: new for p, new in there.items() if self._trust.covers(_edit(p, read(p), new))}

    def for_tree(self, store: Store, tree: str) -> dict[str, bytes]:
        """Give the same by the paths that a tree holds them under, which are never links."""
        root, found = self._project.root, self.over(partial(read_in_tree, store.git, tree))
        real = {(root / path).resolve(): data for path, data in found.items()}
        return {str(p.relative_to(root)): real[p] for p in real if p.is_relative_to(root)}


def _edit(path: str, old: bytes | None, new: bytes) -> Proposal:
    # As text, since git may have changed the line ends.
    texts = ascii([path, decode(old or b""), decode(new)])
    return Proposal(path, "edit", hashlib.sha256(texts.encode()).hexdigest())


def read_in_tree(git: Callable[..., bytes], tree: str | None, path: str) -> bytes | None:
    """Read a file of a tree, following links that stay inside that tree."""
    if tree is None or "\n" in path:
        return None
    asked = os.fsencode(f"{tree}:{path}\n")
    about, _, data = git("cat-file", "--batch", "--follow-symlinks", stdin=asked).partition(b"\n")
    return data[:-1] if about.split()[1:2] == [b"blob"] else None


def read_unseen(project: Project, path: str) -> bytes | None:
    data = project.read(path)
    return data if data is not None and unseen(project, [path]) else None


def unseen(project: Project, paths: Iterable[str]) -> list[str]:
    """Pick the files whose edits show in no change: ignored ones, and links to such or outside."""
    targets = {path: (project.root / path).resolve() for path in paths}
    inside = {
        path: target.relative_to(project.root).as_posix()
        for path, target in targets.items()
        if target.is_relative_to(project.root)
    }
    links = [path for path in targets if (project.root / path).is_symlink()]
    ignored = _ignored(project, [*inside.values(), *links])
    return [p for p in targets if p not in inside or ignored & {p, inside[p]}]


def _ignored(project: Project, paths: list[str]) -> set[str]:
    if not paths or project.git_dir is None:
        return set()
    asked = join(f"./{path}" for path in paths)
    # Git exits 128 for a path in a submodule, which no tree holds either.
    found = project.git("check-ignore", "-z", "--stdin", stdin=asked, allow=(0, 1, 128))
    return {path.removeprefix("./") for path in split(found)}
