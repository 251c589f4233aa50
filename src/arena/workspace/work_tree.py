"""Makes a folder that has been used before hold exactly the files of one tree."""

import os
from dataclasses import dataclass
from pathlib import Path

from arena.system.files import remove
from arena.workspace.git import split
from arena.workspace.store import Store


@dataclass(frozen=True)
class WorkTree:
    store: Store
    path: Path
    index: Path

    def fill(self, tree: str, *, was_filled_from_it: bool = False) -> None:
        # Cleaning goes first: through a link left in a folder's place, old files look untouched.
        remove(self.path / ".git")
        self.path.mkdir(parents=True, exist_ok=True)
        self._git("clean", "-ffdxq")
        if not was_filled_from_it or self.altered():
            self._git("read-tree", "--reset", "-u", tree)
        self._clear_what_git_spares(tree)

    def altered(self) -> list[str]:
        """List the tree's files that may no longer be as they were laid out."""
        return split(self._git("diff-files", "-z", "--name-only", "--ignore-submodules"))

    def _git(self, *words: str) -> bytes:
        return self.store.git(*words, work=self.path, index=self.index)

    def _clear_what_git_spares(self, tree: str) -> None:
        """Remove what `git clean` leaves: anything named .git, and submodules' contents."""
        listing, top = self.store.files(tree), self.path.resolve()
        nested = [f"{name}/.git" for name in listing.folders]
        for name in (*listing.submodules, *(n for n in nested if os.path.lexists(f"{top}/{n}"))):
            # Never through a link: one may lead to the user's own files.
            if (path := top / name).parent.resolve() == path.parent:
                remove(path)
        for name in listing.submodules:
            (top / name).mkdir(exist_ok=True)
