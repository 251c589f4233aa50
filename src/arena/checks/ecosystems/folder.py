"""Shows one folder of a tree to the search for its checks. Nothing in it is run."""

import json
import os
import posixpath
import shlex
import tomllib
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from arena.formats.encoding import decode
from arena.languages import paths
from arena.workspace.store import Store

_SAMPLE = 200


class Folder:
    def __init__(self, store: Store, tree: str, path: str) -> None:
        """`path` counts from the project's root, and every other name from this folder."""
        self._store, self._tree, self._all = store, tree, store.files(tree)
        self._prefix = f"{path}/" if path else ""
        self.path, self.root = path, store.project.root
        self.here = self.root / path

    @cached_property
    def files(self) -> list[str]:
        return [p.removeprefix(self._prefix) for p in self._all if p.startswith(self._prefix)]

    def at(self, relative: str) -> "Folder":
        path = posixpath.normpath(posixpath.join(self.path, relative))
        return Folder(self._store, self._tree, "" if path == "." else path)

    def without(self, parts: Iterable["Folder"]) -> "Folder":
        """Give the folder with the files of some folders in it left out of `files`."""
        rest, gone = self.at("."), tuple(part._prefix for part in parts)
        rest.files = [path for path in self.files if not (self._prefix + path).startswith(gone)]
        return rest

    def has(self, *names: str) -> bool:
        return any(self._prefix + name in self._all for name in names)

    def has_tests(self, among: Iterable[str] | None = None) -> bool:
        """Tell whether any of these paths, by default any in the project, is a test's."""
        return any(map(paths.is_test, self._all if among is None else among))

    def holder(self, *names: str) -> "Folder | None":
        """Find a manifest's folder here or above, which is where its tool would look."""
        ups = (self.at("../" * n) for n in range(len(PurePosixPath(self.path).parts) + 1))
        return next((folder for folder in ups if folder.has(*names)), None)

    def texts(self, names: Iterable[str]) -> list[str]:
        there = [self._prefix + name for name in names if self.has(name)][:_SAMPLE]
        read = self._store.read_many(self._tree, there) if there else {}
        return [decode(data) for data in read.values()]

    def text(self, *names: str) -> str:
        return "\n".join(self.texts(names))

    def table(self, name: str, *keys: str) -> dict[str, Any]:
        """Read a table of a JSON or TOML file. A broken one is empty: it may be the very task."""
        loads: Callable[[str], Any] = json.loads if name.endswith(".json") else tomllib.loads
        try:
            value = loads(self.text(name))
        except (ValueError, RecursionError):
            return {}
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, dict) else {}

    def run_from(self, start: str, command: str) -> str:
        """Make a command for this folder work from `start`, a path from the root."""
        way = os.path.relpath(self.here, self.root / start)
        way = f"./{way}" if way.startswith("-") else way
        return command if way == "." else f"cd {shlex.quote(way)} && {command}"
