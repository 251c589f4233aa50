"""Finds a check that judges an old build in the candidate's place.

What is carried or installed only says where to look. The proof is a run on a tree in which the
changed source cannot compile: a check that gives the same result never used it.
"""

import itertools
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from arena.checks.obstacles.experiments import rerun
from arena.checks.obstacles.obstacle import Obstacle
from arena.core.evidence import CheckRun
from arena.languages.paths import is_test, name_of, suffix_of
from arena.workspace.store import EXECUTABLE, FILE, Store
from arena.workspace.toolchain import is_installed
from arena.workspace.workspace import Workspace

_COMPILED = set(".c .h .cc .cpp .cxx .hpp .m .rs .go .java .kt .scala .cs .swift .pyx .f90".split())
_BINARIES = set(".o .a .so .dylib .pyd .class .jar .dll .wasm .node .rlib".split())
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_BUNDLED = set(".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte".split())
_MOST_FILES = 20_000
_BROKEN = b"\n#error not source\n)]} not source {[(\n"


def find(workspace: Workspace, base: str, tree: str, runs: Sequence[CheckRun]) -> Obstacle | None:
    """`runs` are the checks' runs on `tree`. A linter reads the source and proves no build."""
    runs = [run for run in runs if run.tests] or runs
    changes = workspace.store.changes(base, tree)
    changed = [c.path for c in changes if c.new and c.new.mode in (FILE, EXECUTABLE)]
    for place, sources in _suspects(workspace, base, changed) if runs else ():
        sources = [path for path in sources if not is_test(path)] or sources
        broken = workspace.store.compose(
            tree, dict.fromkeys(_with_packages(workspace, tree, sources), _BROKEN)
        )
        if all(_is_same(run, rerun(run, workspace, broken)) for run in runs):
            cause = f"The checks do not use {sources[0]}, and would judge the old build in {place}"
            advice = "Or build in the check itself, and leave what is built out of `carry`"
            return Obstacle(cause, "setup", advice=advice)
    return None


def _suspects(
    workspace: Workspace, base: str, changed: list[str]
) -> Iterator[tuple[str, list[str]]]:
    """List each place that may hold a build of some changed files, with those files."""
    root = workspace.project.root
    given = workspace.toolchain.carried
    for path in given if workspace.settings.carry else ():
        if not is_installed(root, path) and not (root / path / ".git").exists():
            files = list(itertools.islice(_files(root / path), _MOST_FILES))
            if sources := _built_from(files, changed):
                yield path, sources
    modules = [path for path in changed if path.endswith(".py") and not is_test(path)]
    compiled = [path for path in changed if suffix_of(path) in _COMPILED]
    for packages in _site_packages(workspace) if modules or compiled else ():
        if sources := [
            path for path in modules if _has_copy(packages, path, workspace.store, base)
        ]:
            yield str(packages), sources
        if compiled and _holds_own_binary(packages, root):
            yield str(packages), compiled


def _files(top: Path) -> Iterator[Path]:
    yield from [top] if top.is_file() else ()
    for folder, below, names in os.walk(top):
        # What a virtual environment holds is looked at apart.
        below[:] = [] if "pyvenv.cfg" in names else below
        yield from (Path(folder, name) for name in names)


def _built_from(files: list[Path], changed: list[str]) -> list[str]:
    suffixes = {file.suffix for file in files}
    compiled = [path for path in changed if suffix_of(path) in _COMPILED]
    if compiled and (suffixes & _BINARIES or any(map(_is_program, files))):
        return compiled
    stems = {file.name.split(".")[0].removesuffix("_pb2") for file in files if file.suffix == ".py"}
    return [
        path
        for path in changed
        if (suffix_of(path) in _BUNDLED and suffixes & {".js", ".mjs", ".cjs"})
        or (suffix_of(path) in (".py", ".proto") and name_of(path).split(".")[0] in stems)
    ]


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


def _has_copy(packages: Path, path: str, store: Store, base: str) -> bool:
    """A module is installed under its path from the project's top, or from a folder of source."""
    copy = packages / re.sub(r"^(.*/)?(src|lib|python)/", "", path)
    if not copy.is_file():
        return False
    # Another package's file of the same name has few lines in common with it.
    lines = set((store.read(base, path) or b"").splitlines())
    return len(lines & set(copy.read_bytes().splitlines())) >= len(lines) / 3


def _holds_own_binary(packages: Path, root: Path) -> bool:
    """Tell whether an extension module was installed from the project's own folder."""
    for origin in packages.glob("*.dist-info/direct_url.json"):
        record = origin.with_name("RECORD")
        is_own = root.as_uri().encode() in origin.read_bytes() and record.is_file()
        if is_own and re.search(rb"(?m)^[^,]+\.(so|pyd|dylib),", record.read_bytes()):
            return True
    return False


def _with_packages(workspace: Workspace, tree: str, sources: list[str]) -> list[str]:
    """No test may import a changed module. If its package comes from the source, so would it."""
    above = (
        f"{folder}/__init__.py"
        for path in sources
        if path.endswith(".py")
        for folder in Path(path).parents
    )
    return [*sources, *(path for path in above if path in workspace.store.files(tree))]


def _is_same(run: CheckRun, other: CheckRun) -> bool:
    if (run.passed, run.exit_code, run.tests) != (other.passed, other.exit_code, other.tests):
        return False
    # A candidate that does not compile fails as the broken tree does, in other words.
    words = [re.sub(r"[\d.]+|/\S+", "", one.output) for one in (run, other)]
    return run.passed or (
        "not source" not in other.output and (bool(run.tests) or words[0] == words[1])
    )
