"""Reads a tree's files by the user's names for them, from the store and not a checkout."""

import posixpath
import re

from arena.checks.context import CheckContext
from arena.formats.encoding import decode
from arena.workspace.store import LINK, SUBMODULE

# Folders in which a check that was given no target does not look.
NOT_OURS = r"(^|/)(\.[^/]+|node_modules|vendor|tests?|testdata|fixtures)/"
_MAX_LINKS = 8


class TreeFiles:
    def __init__(self, context: CheckContext, tree: str) -> None:
        self._store = context.workspace.store
        self._folder = context.workspace.project.folder
        self._tree = tree
        self.listing = self._store.files(tree)

    def locate(self, name: str) -> str:
        """Turn a name relative to the user's folder into a path from the project's root."""
        return posixpath.normpath(posixpath.join(self._folder, name))

    def matching(self, pattern: str) -> list[str]:
        """Find the file of that name, or else the files that the glob matches."""
        path = self.locate(pattern)
        if path in self.listing:
            return [path]
        if not re.search(r"[*?\[]", pattern):
            return []
        import pathspec

        spec = pathspec.PathSpec.from_lines("gitignore", [f"/{path}"])
        return [p for p in spec.match_files(self.listing) if self.listing[p].mode != SUBMODULE]

    def read(self, path: str) -> bytes | None:
        """Read a file, following a link only to another file of the same tree."""
        for _ in range(_MAX_LINKS):
            data = self._store.read(self._tree, path)
            if data is None or self.listing[path].mode != LINK:
                return data
            target = data.decode(errors="replace")
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        return None

    def text(self, path: str) -> str | None:
        data = self.read(path)
        return None if data is None else decode(data)

    def exists(self, path: str) -> bool:
        """Tell whether the path is a file or folder, or lies under a submodule or a link."""
        return (
            path == "."
            or path in self.listing
            or any(
                name.startswith(f"{path}/")
                or (entry.mode in (SUBMODULE, LINK) and path.startswith(f"{name}/"))
                for name, entry in self.listing.items()
            )
        )


def line_of(text: str, *needles: str) -> int | None:
    """Find the line on which the first needle that occurs at all starts."""
    for needle in filter(str.strip, needles):
        if match := re.search(r"\s+".join(map(re.escape, needle.split())), text):
            return text.count("\n", 0, match.start()) + 1
    return None
