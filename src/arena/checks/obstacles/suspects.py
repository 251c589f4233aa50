"""Lists what is carried or installed, and may be an old build of a changed file."""

import itertools
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from arena.checks.obstacles.old_build import OldBuild
from arena.languages.paths import is_test, name_of, suffix_of
from arena.workspace.store import Store
from arena.workspace.toolchain import is_installed
from arena.workspace.workspace import Workspace

_COMPILED = set(".c .h .cc .cpp .cxx .hpp .m .rs .go .java .kt .scala .cs .swift .pyx .f90".split())
_BINARIES = set(".o .a .so .dylib .pyd .class .jar .dll .wasm .node .rlib".split())
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_BUNDLED = set(".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte".split())
_MOST_FILES = 20_000


def suspects(workspace: Workspace, base: str, changed: list[str]) -> Iterator[OldBuild]:
    """List what may be a build of some changed files."""
    root = workspace.project.root
    given = workspace.toolchain.carried
    for path in given if workspace.settings.carry else ():
        if not is_installed(root, path) and not (root / path / ".git").exists():
            yield from _built_in(root / path, changed)
    modules = [path for path in changed if path.endswith(".py") and not is_test(path)]
    compiled = [path for path in changed if suffix_of(path) in _COMPILED]
    for packages in _site_packages(workspace) if modules or compiled else ():
        if sources := [
            path for path in modules if _has_copy(packages, path, workspace.store, base)
        ]:
            copies = with_packages(workspace, base, sources)
            files = [file for path in copies if (file := _copy_of(packages, path)).is_file()]
            yield OldBuild(packages, files, sources, is_compiled=False)
        if compiled and (files := list(_own_binaries(packages, root))):
            yield OldBuild(packages, files, compiled, is_compiled=True)


def _files(top: Path) -> Iterator[Path]:
    yield from [top] if top.is_file() else ()
    for folder, below, names in os.walk(top):
        # What a virtual environment holds is looked at apart.
        below[:] = [] if "pyvenv.cfg" in names else below
        yield from (Path(folder, name) for name in names)


def _built_in(place: Path, changed: list[str]) -> Iterator[OldBuild]:
    files = list(itertools.islice(_files(place), _MOST_FILES))
    compiled = [path for path in changed if suffix_of(path) in _COMPILED]
    if compiled and (built := [f for f in files if f.suffix in _BINARIES or _is_program(f)]):
        yield OldBuild(place, built, compiled, is_compiled=True)
        return
    bundled = [path for path in changed if suffix_of(path) in _BUNDLED]
    scripts = [file for file in files if bundled and file.suffix in (".js", ".mjs", ".cjs")]
    stems = {path: _stem(path) for path in changed if suffix_of(path) in (".py", ".proto")}
    modules = [f for f in files if f.suffix == ".py" and _stem(f.name) in stems.values()]
    copied = {_stem(file.name) for file in modules}
    if sources := [*(bundled if scripts else ()), *(p for p in stems if stems[p] in copied)]:
        yield OldBuild(place, [*scripts, *modules], sources, is_compiled=False)


def _stem(path: str) -> str:
    return name_of(path).split(".")[0].removesuffix("_pb2")


def _is_program(file: Path) -> bool:
    if not (file.is_file() and os.access(file, os.R_OK | os.X_OK)):
        return False
    with file.open("rb") as opened:
        return opened.read(4) in _PROGRAM_STARTS


def _site_packages(workspace: Workspace) -> Iterator[Path]:
    """Look in the carried virtual environments, such as tox's, and in the Python on PATH."""
    carried = [workspace.project.root / path for path in workspace.toolchain.carried]
    python = None if workspace.settings.setup else shutil.which("python3")
    for prefix in (*carried, *([Path(python).parent.parent] if python else ())):
        yield from prefix.glob("lib/python3*/site-packages")
        yield from prefix.glob("*/lib/python3*/site-packages") if prefix in carried else ()


def _copy_of(packages: Path, path: str) -> Path:
    """Give the path at which a module of the project would be installed."""
    return packages / re.sub(r"^(.*/)?(src|lib|python)/", "", path)


def _has_copy(packages: Path, path: str, store: Store, base: str) -> bool:
    copy = _copy_of(packages, path)
    if not copy.is_file():
        return False
    # Another package's file of the same name has few lines in common with it.
    lines = set((store.read(base, path) or b"").splitlines())
    return len(lines & set(copy.read_bytes().splitlines())) >= len(lines) / 3


def _own_binaries(packages: Path, root: Path) -> Iterator[Path]:
    """List the extension modules that were installed from the project's own folder."""
    for origin in packages.glob("*.dist-info/direct_url.json"):
        record = origin.with_name("RECORD")
        if root.as_uri().encode() in origin.read_bytes() and record.is_file():
            names = re.findall(rb"(?m)^([^,\n]+\.(?:so|pyd|dylib)),", record.read_bytes())
            yield from (packages / os.fsdecode(name) for name in names)


def with_packages(workspace: Workspace, tree: str, sources: list[str]) -> list[str]:
    """Add the `__init__.py` files above the modules, which load even if no test imports those."""
    above = (
        f"{folder}/__init__.py"
        for path in sources
        if path.endswith(".py")
        for folder in Path(path).parents
    )
    return [*sources, *(path for path in above if path in workspace.store.files(tree))]
