"""Plans an outside agent's mounts and variables."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from arena.core.errors import UsageError
from arena.settings import Home, Settings
from arena.workspace import mounts
from arena.workspace.confinement import credentials
from arena.workspace.confinement.programs import (
    PROGRAMS,
    AgentProgram,
    programs_in,
)
from arena.workspace.environment.own_python import package_folders
from arena.workspace.mounts import Kind, Mount, covering
from arena.workspace.project import Project
from arena.workspace.toolchain import Toolchain, programs_named

# These would lead an agent to the real repository, the journal or the fleet.
_ALWAYS_WITHHELD = ("GIT_", "ARENA_JOURNAL_", "ARENA_TEMPORAL_")
# Package caches in the home, each with the variable that moves it where it can have no layer.
_CACHES = {
    ".cache": "XDG_CACHE_HOME",
    ".npm": "npm_config_cache",
    ".cargo": "CARGO_HOME",
    ".gradle": "GRADLE_USER_HOME",
    ".m2": "",
    ".ivy2": "",
    ".gem": "",
    ".bundle/cache": "BUNDLE_USER_CACHE",
    ".nuget/packages": "NUGET_PACKAGES",
    ".yarn/berry": "YARN_GLOBAL_FOLDER",
    ".bun/install/cache": "BUN_INSTALL_CACHE_DIR",
    ".local/share/pnpm/store": "npm_config_store_dir",
    "go/pkg": "GOPATH",
}
_CACHE_VARIABLES = ("UV_CACHE_DIR", "PIP_CACHE_DIR", "GOCACHE", "GOMODCACHE")


@dataclass(frozen=True)
class Confinement:
    command: str
    project: Project
    settings: Settings
    home: Home
    toolchain: Toolchain
    can_mount: bool
    also_hidden: tuple[Path, ...] = ()
    also_withheld: tuple[str, ...] = ()

    @cached_property
    def programs(self) -> list[AgentProgram]:
        return programs_in(self.command, self.project.root / self.project.folder)

    @cached_property
    def _sign_in(self) -> list[str]:
        return [each for program in self.programs for each in program.signs_in_with()]

    @cached_property
    def withheld(self) -> list[str]:
        """List other services' secrets. What an unknown program signs in with cannot be told."""
        wanted = (*self._sign_in, *self.settings.agent_env)
        return [
            name
            for name, value in (os.environ.items() if self.programs else ())
            if credentials.is_secret(name, value)
            and not any(fnmatchcase(name, pattern) for pattern in wanted)
        ]

    def environment(self) -> dict[str, str]:
        def is_given(name: str) -> bool:
            if name.startswith(_ALWAYS_WITHHELD):
                return name.startswith("GIT_") and name in self.settings.agent_env
            return name not in (*self.withheld, *self.also_withheld)

        return {name: value for name, value in os.environ.items() if is_given(name)}

    def moved_caches(self, scratch: Path, layers: bool) -> dict[str, str]:
        """Aim each cache that gets no layer at the scratch folder."""
        return {
            variable: str(scratch / "caches" / variable)
            for variable, path in _caches()
            if variable and not (layers and mounts.can_layer(path))
        }

    @cached_property
    def mounts(self) -> list[Mount]:
        """Show the whole machine read-only, then open and close parts of it, in this order."""
        user, opened = Path.home().resolve(), self._named("agent_write")
        temporary = {Path(name).resolve() for name in ("/tmp", tempfile.gettempdir())}
        plan = _each("read", [Path("/")]) + _each("write", temporary - {user, *user.parents[-1:]})
        plan += _each("read", {user} - {Path("/tmp").resolve()})
        _create([user / ".cache", *opened])
        plan += _each("layer", (path for _, path in _caches() if path.is_dir()))
        plan += self._state()
        plan = [m for m in plan if not _within(m.target, opened) or m.kind != "layer"]
        plan = _protect(plan + _each("write", opened), "read", self._tools(), but=opened)
        shown = [*self._named("agent_read"), *self._own_credentials()]
        plan = _protect(plan, "hide", self._credentials(), but=[*opened, *shown])
        plan += _each("read", (path for path in shown if _kind(plan, path) == "hide"))
        if not self.can_mount:
            # Such a back end denies /var/tmp, where it keeps each command's private folder.
            plan += _each("read", (p for p in shown if _kind(plan, p) == "read"))
        plan = _protect(plan, "read", self._installation)
        plan = [mount for mount in plan if not _within(mount.target, self.private)]
        return _pinned(_protect(plan, "hide", self.private))

    @cached_property
    def private(self) -> list[Path]:
        """List what no setting opens: with it, an agent could forge a verdict or see a seat."""
        named = {path for command in self.settings.checks for path in programs_named(command)}
        held_out = [
            path
            for command in self.settings.holdouts
            for path in programs_named(command)
            if path.suffix and path.is_file() and path not in named and path.parent.name != "bin"
        ]
        repository = filter(None, (self.project.root, self.project.common_dir))
        return _real([*held_out, *repository, *self.also_hidden, *mounts.private(self.home)])

    @cached_property
    def _installation(self) -> list[Path]:
        paths = [Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[3]]
        paths += package_folders()
        return _real([*paths, self.home.config, self.home.data, self.home.cache, self.home.models])

    def _tools(self) -> list[Path]:
        """List all that a check reads or runs."""
        commands = (*self.settings.checks, *self.settings.holdouts)
        named = [path for command in commands for path in programs_named(command)]
        shared = [Path(path).expanduser() for path in self.settings.allow_write]
        return [*self.toolchain.paths, *named, *shared]

    def _state(self) -> list[Mount]:
        plan: list[Mount] = []
        for program in self.programs:
            if self.can_mount:
                program.prepare()
            _create([program.folder])
            plan += _each("write", program.places)
            # Without mounts, an exception would keep the program from creating files beside it.
            if self.can_mount:
                plan += _each("read", (program.folder / name for name in program.settings))
                plan += _each("empty", (program.folder / name for name in program.sessions))
        return plan

    def _credentials(self) -> list[Path]:
        others = (program for program in PROGRAMS.values() if program not in self.programs)
        return [*credentials.stores(), *(path for other in others for path in other.places)]

    def _own_credentials(self) -> Iterator[Path]:
        paths = [Path(each).expanduser() for each in self._sign_in if each.startswith("~")]
        for name, value in os.environ.items():
            patterns = (*self._sign_in, *self.settings.agent_env)
            if value.startswith("/") and any(fnmatchcase(name, each) for each in patterns):
                paths += [] if os.path.isdir(value) else [Path(value)]
        yield from _real(paths)

    def _named(self, setting: str) -> list[Path]:
        paths = [Path(name).expanduser().resolve() for name in getattr(self.settings, setting)]
        closed = [*self.private, *(self._installation if setting == "agent_write" else ())]
        for path in paths:
            if _within(path, closed):
                raise UsageError(
                    f"`{setting}` names {path}, which belongs to the project or to Arena",
                    "Take it out. `carry` brings a project's ignored files into the checkout",
                )
        return paths


def _caches() -> Iterator[tuple[str, Path]]:
    for name, variable in _CACHES.items():
        moved = os.environ.get(variable, "")
        yield variable, Path(moved) if moved.startswith("/") else Path.home() / name
    for variable in _CACHE_VARIABLES:
        if os.environ.get(variable, "").startswith("/"):
            yield variable, Path(os.environ[variable])


def _create(folders: Iterable[Path]) -> None:
    """Create what is missing, since an agent could not do so in a folder that is read-only."""
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, parents=True)


def _real(paths: Iterable[Path]) -> list[Path]:
    return sorted({path.resolve() for path in paths if os.access(path, os.F_OK)})


def _each(kind: Kind, paths: Iterable[Path]) -> list[Mount]:
    return [Mount(kind, path, path) for path in _real(paths)]


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _kind(plan: list[Mount], path: Path) -> Kind:
    return (covering(plan, path) or Mount("hide", path)).kind


def _protect(
    plan: list[Mount], kind: Kind, paths: Iterable[Path], but: Iterable[Path] = ()
) -> list[Mount]:
    """Hide paths, or keep writes from reaching them, where the plan does not do so already."""
    plan, named = list(plan), set(but)
    exposed = ("write",) if kind == "read" else ("write", "read", "layer")
    for path in _real(paths):
        if path not in named and _kind(plan, path) in exposed:
            plan.append(Mount(kind, path, path))
    return plan


def _pinned(plan: list[Mount]) -> list[Mount]:
    """Make a mount point of each writable folder above a mount, so that it cannot be renamed."""
    above = {folder for mount in plan for folder in mount.target.parents}
    above -= {mount.target for mount in plan}
    return _each("write", (folder for folder in above if _kind(plan, folder) == "write")) + plan
