"""Puts the user's dependency folders into a checkout, where they cannot be mounted there.

One link to the whole folder would do, but for the links inside it: a workspace's packages lead
back into the user's tree, and the check would judge that in the candidate's place.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from arena.system.files import remove

# Where package managers link to a project's own packages.
_PACKAGES = ("*", "*/*", ".pnpm/*/node_modules/*", ".pnpm/*/node_modules/@*/*")
_NODE_PACKAGES = ("*", "@*/*", ".bin/*", ".pnpm/node_modules/*", *_PACKAGES[2:])
_BUILD_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")


class Carrier:
    def __init__(self, root: Path, checkout: Path, carried: Sequence[str]) -> None:
        self._root, self._checkout, self._carried = root, checkout, carried

    def lay_all(self) -> None:
        own = {name: list(self._own_packages(self._root / name)) for name in self._carried}
        # Node follows links, so an installed package that uses one of the project's must be moved.
        is_used = any(_is_used_by_others(self._root / name, own[name]) for name in own)
        for name, links in own.items():
            source, target = self._root / name, self._checkout / name
            remove(target)
            if source.name == "node_modules" and not is_used:
                self._link_entries(source, target)
            elif links or source.name == "node_modules" or (source / "composer").is_dir():
                self._copy(source, target, links)
            elif source.is_file():
                shutil.copy2(source, target)
            else:
                target.symlink_to(source)

    def _own_packages(self, folder: Path) -> Iterator[Path]:
        for pattern in _NODE_PACKAGES if folder.name == "node_modules" else _PACKAGES:
            for path in folder.glob(pattern):
                is_inside = path.parent.resolve().is_relative_to(folder.resolve())
                if is_inside and path.is_symlink() and self._in_candidate(path):
                    yield path

    def _in_candidate(self, link: Path) -> Path | None:
        """Find the candidate's version of what a link leads to, if that is the project's own."""
        real = Path(os.path.realpath(link))
        is_carried = any(real.is_relative_to(self._root / name) for name in self._carried)
        if is_carried or not real.is_relative_to(self._root):
            return None
        return self._checkout / real.relative_to(self._root)

    def _link_entries(self, source: Path, target: Path) -> None:
        target.mkdir()
        for entry in source.iterdir():
            if entry.is_dir() and (entry.name == ".bin" or entry.name.startswith("@")):
                self._link_entries(entry, target / entry.name)
            elif entry.name not in _BUILD_CACHES:
                (target / entry.name).symlink_to(self._in_candidate(entry) or entry)

    def _copy(self, source: Path, target: Path, links: list[Path]) -> None:
        shutil.copytree(source, target, symlinks=True)
        for link in links:
            # Never through a link, which may lead to the user's own files.
            copy = target / link.parent.resolve().relative_to(source.resolve()) / link.name
            copy.unlink()
            copy.symlink_to(self._in_candidate(link) or link)


def _is_used_by_others(folder: Path, own: list[Path]) -> bool:
    if folder.name != "node_modules" or not own:
        return False
    names = {link.relative_to(folder).as_posix() for link in own}
    if any(name.startswith(".pnpm/") and name.split("/")[1] != "node_modules" for name in names):
        return True
    quoted = [os.fsencode(f'"{name}":') for name in names]
    for manifest in (*folder.glob("*/package.json"), *folder.glob("@*/*/package.json")):
        if manifest.parent not in own and any(map(manifest.read_bytes().__contains__, quoted)):
            return True
    return False
