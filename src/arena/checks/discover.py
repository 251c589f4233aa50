"""Finds the project's own check, for a user who gave none."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from arena.checks.tampering.protect import paths
from arena.formats.encoding import decode
from arena.workspace.store import Store

_SAMPLE = 200


def touches_code(changed: Iterable[str]) -> bool:
    """Whether a change could alter what tests do: anything but documents and pictures."""
    return any(paths.is_test(path) or not paths.is_prose(path) for path in changed)


def discover(store: Store, tree: str) -> tuple[str, ...]:
    """One command for each ecosystem that has tests, to be run from the user's folder."""
    folder = _Folder(store, tree)
    found = (_python(folder), _npm(folder), _cargo(folder), _go(folder))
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

    def nearest(self, name: str) -> str | None:
        """The text of a manifest here or above, which is where its tool would look."""
        for folder in (PurePosixPath(self._prefix), *PurePosixPath(self._prefix).parents):
            if (data := self._store.read(self._tree, str(folder / name))) is not None:
                return decode(data)
        return None


def _python(folder: _Folder) -> str | None:
    tests = [p for p in folder.files if re.fullmatch(r"test_.*\.py|.*_test\.py", paths.name_of(p))]
    others = [p for p in folder.files if paths.name_of(p) in ("tests.py", "test.py")]
    texts = folder.texts(tests or others)
    if not any(re.search(r"(?m)^\s*(async )?def test|^class \w*Test", text) for text in texts):
        return None
    python, has_pytest = _interpreter(folder)
    if not has_pytest and not any(re.search(r"(?m)^def test|import pytest", t) for t in texts):
        return f"{python} -m unittest{_unittest_start(folder, tests or others)}"
    command = f"{python} -m pytest -q" if has_pytest or not shutil.which("pytest") else "pytest -q"
    return command if tests else shlex.join([*shlex.split(command), *others])


def _interpreter(folder: _Folder) -> tuple[str, bool]:
    for place in (folder.here, *folder.here.parents):
        for name in (".venv", "venv") if place.is_relative_to(folder.root) else ():
            python = place / name / "bin" / "python"
            if python.exists():
                relative = shlex.quote(os.path.relpath(python, folder.here))
                return relative, _has_pytest(python)
    name = "python" if shutil.which("python") else "python3"
    found = shutil.which(name)
    return name, found is not None and _has_pytest(Path(found))


def _has_pytest(python: Path) -> bool:
    """Told from the files: the project's interpreter must not run outside the sandbox."""
    prefix = python.parent.parent
    return (python.parent / "pytest").exists() or any(prefix.glob("lib/python3*/*-packages/pytest"))


def _unittest_start(folder: _Folder, tests: list[str]) -> str:
    """Discovery enters only packages, and by default only files named test*.py."""
    first = PurePosixPath(min(tests, key=lambda path: path.count("/")))
    is_reached = all(f"{up}/__init__.py" in folder.files for up in first.parents[:-1])
    words = [] if is_reached else ["-s", str(first.parent)]
    words += [] if first.name.startswith("test") else ["-p", "*_test.py"]
    return f" discover {shlex.join(words)}" if words else ""


def _npm(folder: _Folder) -> str | None:
    try:
        script = json.loads(folder.nearest("package.json") or "{}")["scripts"]["test"]
    except (ValueError, LookupError, TypeError):
        return None
    if not isinstance(script, str) or "no test specified" in script or not script.strip():
        return None
    is_bare_runner = re.fullmatch(r"jest|vitest( run)?|mocha|node --test", script.strip())
    return None if is_bare_runner and not any(map(paths.is_test, folder.all)) else "npm test"


def _cargo(folder: _Folder) -> str | None:
    sources = [path for path in folder.files if path.endswith(".rs")]
    if not sources or folder.nearest("Cargo.toml") is None:
        return None
    has_tests = any(map(paths.is_test, sources)) or any(
        re.search(r"#\[(\w+::)?test\b|//[/!] ```", text) for text in folder.texts(sources)
    )
    return "cargo test" if has_tests else None


def _go(folder: _Folder) -> str | None:
    has_tests = any(path.endswith("_test.go") for path in folder.files)
    return "go test ./..." if has_tests and folder.nearest("go.mod") is not None else None


def _make(folder: _Folder) -> str | None:
    for text in folder.texts(["GNUmakefile", "makefile", "Makefile"]):
        for target in ("test", "check", "tests"):
            if re.search(rf"(?m)^([\w-]+ +)*{target}( +[\w-]+)* *:(?!=)", text):
                return f"make {target}"
    return None
