"""Finds what a check needs from the user's machine in order to work as it does in their shell."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from arena.core.errors import UsageError
from arena.languages.registry import LANGUAGES
from arena.settings import Settings
from arena.workspace.project import STATE, Project

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store", "/snap"),
    *("/System/Library", "/System/Volumes/Preboot", "/Library/Apple", "/Library/Developer"),
    *("/Library/Frameworks", "/Applications/Xcode.app", "/opt/homebrew"),
    *("/private/var/select", "/private/var/db/dyld", "/private/var/db/timezone"),
)
_SYSTEM_DATA = ("/var/cache/fontconfig", "/sys/devices/system/cpu")
_IN_HOME = {".tool-versions"}.union(*(e.home_folders + e.package_stores for e in LANGUAGES))
_DEPENDENCIES = {folder for each in LANGUAGES for folder in each.dependency_folders}
_PATH_VARIABLES = {"LD_LIBRARY_PATH"}.union(*(each.path_variables for each in LANGUAGES))
_VARIABLES = _PATH_VARIABLES.union(
    "PATH HOME USER LOGNAME LANG LANGUAGE LC_* TZ OPENBLAS_* OMP_NUM_THREADS".split(),
    *(each.variables for each in LANGUAGES),
)
# A folder above a `bin` is a toolchain's own only if it holds one of these.
_PREFIX_SIGNS = ("lib", "lib64", "libexec", "versions", "installs", "tools", "pyvenv.cfg")
_RUNNERS = r"python[\d.]*|pytest|(ba|z|da)?sh|node|ruby|perl"
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


@dataclass(frozen=True)
class Toolchain:
    # Outside the project, to be read only.
    paths: tuple[Path, ...]
    # Inside it, relative to its root: what git does not carry but the checks need.
    carried: tuple[str, ...]
    # Folders in the project that an editable install imports from.
    editable: tuple[str, ...]
    env: dict[str, str]
    # Whether such an install names what no mount replaces: another worktree, or ignored links.
    is_installed_elsewhere: bool = False

    @classmethod
    def survey(cls, project: Project, settings: Settings, loose: Iterable[str]) -> Self:
        """Look for the toolchain. `loose` is what lies in the project and not in its snapshot."""
        root = project.root
        carried = _carried(root, settings, loose)
        search = [Path(p) for p in os.environ.get("PATH", "").split(":") if p.startswith("/")]
        # Arena's own interpreter runs the built-in checks.
        search += [Path(sys.prefix) / "bin", Path(sys.base_prefix) / "bin"]
        search += [root / path / "bin" for path in carried]
        found = [path for entry in search for path in _installation(entry)]
        linked = [path for prefix in dict.fromkeys(found) for path in _linked_from(prefix)]
        behind_links = [path for folder in linked for path in sorted(_behind_links(folder))]
        linked += behind_links
        found += [Path(p) for p in SYSTEM + _SYSTEM_DATA] + [Path.home() / p for p in _IN_HOME]
        for name in _PATH_VARIABLES:
            found += [Path(p) for p in os.environ.get(name, "").split(":") if p.startswith("/")]
        own = _in_project(project, linked)
        found += [path for path in linked if path not in own]
        safe = [path for path in dict.fromkeys(found) if not is_too_wide(path)]
        safe += [Path(path).expanduser().absolute() for path in settings.allow_read]
        allowed = (*_VARIABLES, *settings.allow_env)
        env = {k: v for k, v in os.environ.items() if any(fnmatchcase(k, a) for a in allowed)}
        editable = tuple(dict.fromkeys(own.values()))
        is_elsewhere = any(path.resolve() != root / name for path, name in own.items())
        is_elsewhere |= any(path in own for path in behind_links)
        return cls(outside(root, safe), carried, editable, env, is_elsewhere)


def outside(root: Path, paths: Iterable[Path]) -> tuple[Path, ...]:
    """Keep the paths that exist beyond the project, each under its own name and its real one."""
    there = [Path(os.path.normpath(path)) for path in paths if os.access(path, os.R_OK)]
    both = {form for path in there for form in (path, path.resolve())}
    return tuple(sorted(p for p in both if not p.resolve().is_relative_to(root)))


def is_too_wide(path: Path) -> bool:
    home = Path.home()
    shared = (home / ".local", home / ".config", home / ".cache", Path("/tmp"), Path("/var"))
    real = path.resolve().parts
    return any(wide.parts[: len(real)] == real for wide in shared)


def programs_named(command: str) -> list[Path]:
    """List programs and scripts that a command runs by absolute path. Mere data is never let in."""
    try:
        words = shlex.split(command)
    except ValueError:
        return []
    found: list[Path] = []
    program = None
    for word in words:
        path = Path(word.partition("::")[0])
        if word in ("&&", "||", ";", "|"):
            program = None
        elif program is None and not re.match(r"\w+=", word):
            program = path.name
            if path.is_absolute() and os.access(path, os.X_OK) and path.is_file():
                found += [path, *(_installation(path.parent) if path.parent.name == "bin" else ())]
        elif re.fullmatch(_RUNNERS, program or "") and path.is_absolute():
            found += [path] if path.suffix in _SCRIPTS else []
    return [path for path in found if not is_too_wide(path)]


def _installation(entry: Path, follow: bool = True) -> Iterator[Path]:
    """List a PATH entry, the prefix that it belongs to, and what its programs link to."""
    if not os.access(entry, os.R_OK) or not entry.is_dir():
        return
    yield entry
    prefix = entry.parent
    if entry.name == ".bin" or any((prefix / sign).exists() for sign in _PREFIX_SIGNS):
        yield prefix
    if (prefix / "pyvenv.cfg").is_file():
        config = (prefix / "pyvenv.cfg").read_text(errors="replace")
        for home in re.findall(r"(?m)^home\s*=\s*(/.*?)\s*$", config):
            if Path(home) != entry:
                yield from _installation(Path(home), follow=False)
    if follow and not entry.resolve().is_relative_to("/usr/bin") and entry.name != "sbin":
        targets = {path.resolve() for path in entry.iterdir() if path.is_symlink()}
        for target in targets:
            yield target
            if target.parent.name == "bin" and target.parent != entry:
                yield from _installation(target.parent, follow=False)


def _linked_from(prefix: Path) -> Iterator[Path]:
    """List the source folders of the editable installs under a Python prefix."""
    for packages in prefix.glob("lib/python3*/site-packages"):
        for file in packages.glob("*.pth"):
            lines = file.read_text(errors="replace").splitlines()
            yield from (Path(line) for line in lines if line.startswith("/"))
        for file in packages.glob("__editable__*finder.py"):
            for mapping in re.findall(r"(?m)^MAPPING\b.*", file.read_text(errors="replace")):
                yield from map(Path, re.findall(r"'(/[^']+)'", mapping))


def _behind_links(folder: Path) -> set[Path]:
    """A strict editable install names a folder of links. List the source folders behind them."""
    files = folder.rglob("*.py") if folder.name.startswith("__editable__.") else ()
    pairs = ((str(f.resolve()), f"/{f.relative_to(folder)}") for f in files if f.is_symlink())
    return {Path(real.removesuffix(name)) for real, name in pairs if real.endswith(name)}


def _in_project(project: Project, paths: list[Path]) -> dict[Path, str]:
    """Give each path that lies in a worktree of the project its name there."""
    trees = [project.root]
    if paths and project.common_dir and (project.common_dir / "worktrees").exists():
        lines = os.fsdecode(project.git("worktree", "list", "--porcelain")).splitlines()
        trees += [Path(line.partition(" ")[2]) for line in lines if line.startswith("worktree ")]
    # One worktree may lie inside another, and the inner one comes last.
    trees.sort(key=lambda tree: len(tree.parts))
    return {
        path: os.path.relpath(path.resolve(), tree)
        for path in paths
        for tree in trees
        if path.resolve().is_relative_to(tree) and "site-packages" not in path.parts
    }


def is_installed(root: Path, path: str) -> bool:
    """Tell whether a package manager made this folder or file."""
    is_python = any((root / path / sign).exists() for sign in ("pyvenv.cfg", "conda-meta"))
    return is_python or Path(path).name in _DEPENDENCIES or path.endswith(".egg-info")


def _carried(root: Path, settings: Settings, loose: Iterable[str]) -> tuple[str, ...]:
    """Choose the ignored paths that checks get. With `setup`, installed packages are not."""
    paths = {path.rstrip("/") for path in loose if not path.startswith(f"{STATE}/")}
    found = {
        path
        for path in paths
        if (root / path / ".git").exists() or (not settings.setup and is_installed(root, path))
    }
    for pattern in settings.carry:
        if pattern.startswith("/") or ".." in Path(pattern).parts:
            raise UsageError(f"`carry` names {pattern}, outside the project", "Use `allow_read`")
        for match in root.glob(pattern if "/" in pattern.rstrip("/") else f"**/{pattern}"):
            relative = match.relative_to(root)
            is_loose = any(str(part) in paths for part in (relative, *relative.parents))
            if is_loose and match.resolve().is_relative_to(root):
                found.add(str(relative))
    return tuple(sorted(p for p in found if not any(str(up) in found for up in Path(p).parents)))
