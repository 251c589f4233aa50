"""Reads the files that instruct Arena, where they are links or where git ignores them."""

import os
from collections.abc import Callable, Iterable

from arena.workspace.git import join, split
from arena.workspace.project import Project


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
