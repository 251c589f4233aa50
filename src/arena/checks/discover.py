"""Finds the project's own check, for a user who gave none."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from arena.formats.encoding import decode
from arena.languages import paths
from arena.languages.registry import LANGUAGES
from arena.workspace.store import Store

_SAMPLE = 200


def touches_code(changed: Iterable[str]) -> bool:
    """Whether a change could alter what tests do: anything but documents and pictures."""
    return any(paths.is_test(path) or not paths.is_prose(path) for path in changed)


def discover(store: Store, tree: str) -> tuple[str, ...]:
    """Find one command for each ecosystem that has tests, to be run from the user's folder."""
    folder = _Folder(store, tree)
    found = dict.fromkeys(language.default_check(folder) for language in LANGUAGES)
    return tuple(filter(None, found)) or tuple(filter(None, [_make(folder)]))


class _Folder:
    def __init__(self, store: Store, tree: str) -> None:
        self._store, self._tree = store, tree
        self._prefix = f"{store.project.folder}/" if store.project.folder else ""
        self.root = store.project.root
        self.here = self.root / self._prefix
        self.all = store.files(tree)
        self.files = [p.removeprefix(self._prefix) for p in self.all if p.startswith(self._prefix)]

    def texts(self, files: list[str]) -> list[str]:
        read = self._store.read_many(self._tree, [self._prefix + p for p in files[:_SAMPLE]])
        return [decode(data) for data in read.values()]

    def has_tests(self, among: Iterable[str] | None = None) -> bool:
        return any(map(paths.is_test, self.all if among is None else among))

    def nearest(self, name: str) -> str | None:
        for folder in (PurePosixPath(self._prefix), *PurePosixPath(self._prefix).parents):
            if (data := self._store.read(self._tree, str(folder / name))) is not None:
                return decode(data)
        return None


def _make(folder: _Folder) -> str | None:
    for text in folder.texts(["GNUmakefile", "makefile", "Makefile"]):
        for target in ("test", "check", "tests"):
            if re.search(rf"(?m)^([\w-]+ +)*{target}( +[\w-]+)* *:(?!=)", text):
                return f"make {target}"
    return None
