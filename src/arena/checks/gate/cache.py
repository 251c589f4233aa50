"""Keeps baselines on disk, under a key that holds all that a check's result depends on."""

import contextlib
import dataclasses
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from arena.core.evidence import CheckRun
from arena.system import secrets
from arena.system.files import write_whole
from arena.workspace.toolchain import programs_named
from arena.workspace.workspace import Workspace

_KEPT = 200
_PACKAGES = ("lib/python3*/*-packages", "lib/python3/dist-packages", "lib/node_modules")
_MORE_PACKAGES = (
    "versions/*/lib/python3*/site-packages",
    "toolchains",
    "toolchains/*/bin",
    "src/*",
)


class Cache:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = workspace.project.state / "cache" / "baselines"
        self._environment = hashlib.sha256(repr(list(_environment(workspace))).encode()).hexdigest()

    def get(self, tree: str, command: str, folder: Path, log: str) -> CheckRun | None:
        """Give the stored run, and copy its log to `log` in the run's folder."""
        file = self._file(tree, command)
        try:
            run = msgspec.json.decode(file.read_bytes(), type=CheckRun)
            (folder / log).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file.with_suffix(".log"), folder / log)
        except (OSError, msgspec.DecodeError):
            return None
        return dataclasses.replace(run, log=log)

    def put(self, run: CheckRun, folder: Path) -> None:
        file = self._file(run.tree, run.command)
        with contextlib.suppress(OSError, UnicodeError):
            # A masked command or test id would not match the candidate's.
            if secrets.known().found_in(msgspec.json.encode(run).decode()):
                return
            write_whole(file.with_suffix(".log"), (folder / run.log).read_bytes())
            write_whole(file, msgspec.json.encode(run))
            for old in sorted(self._folder.glob("*.json"), key=os.path.getmtime)[:-_KEPT]:
                old.unlink()
                old.with_suffix(".log").unlink()

    def _file(self, tree: str, command: str) -> Path:
        outside = [_stamp(path) for path in programs_named(command)]
        outside.append((self._workspace.environment_name(tree), 0, 0))
        key = hashlib.sha256(repr((tree, command, outside, self._environment)).encode()).hexdigest()
        return self._folder / f"{key[:40]}.json"


def _environment(workspace: Workspace) -> Iterator[object]:
    settings, toolchain, root = workspace.settings, workspace.toolchain, workspace.project.root
    yield (workspace.isolation, str(root), workspace.project.folder, sorted(toolchain.env.items()))
    yield (settings.allow_network, settings.allow_read, settings.allow_write)
    yield (settings.protect, settings.unprotect, settings.services)
    # Installing or removing a package changes the time of the folder that holds it.
    places = [*toolchain.paths, *(root / path for path in toolchain.carried)]
    for place in places:
        yield _stamp(place)
        for pattern in ("bin", *_PACKAGES, *_MORE_PACKAGES):
            yield from map(_stamp, sorted(place.glob(pattern)))
    for place in (*(root / path for path in toolchain.carried), *map(Path, settings.allow_read)):
        yield from map(_stamp, sorted(place.expanduser().glob("*")))
    # Another version of the reporters may name the tests differently.
    yield from map(_stamp, sorted((Path(__file__).parents[1] / "runners").glob("**/*.*[bys]")))


def _stamp(path: Path) -> tuple[str, int, int]:
    try:
        status = path.stat()
    except OSError:
        return (str(path), 0, 0)
    return (str(path), status.st_mtime_ns, status.st_size)
