"""Finds work that no tree can hold: what is written in an ignored folder or inside a submodule."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from arena.core.errors import UsageError
from arena.languages.paths import is_code
from arena.workspace.git import git, split
from arena.workspace.store import Store

# Where tools put what they build or install. Folders that start with a dot are theirs too.
_GENERATED = {
    *"build _build dist target out obj bin site coverage htmlcov vendor deps _deps".split(),
    *"node_modules __pycache__ site-packages venv env tmp gen generated".split(),
}


def in_ignored_folders(store: Store, tree: str, work: Path, index: Path, task: str) -> list[str]:
    """List the new ignored files that the task names, or that look like written source."""
    words = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
    paths = split(store.git(*words, work=work, index=index))
    # A compiler's output has the name of its source.
    stems = {PurePosixPath(path).name.split(".")[0] for path in store.files(tree)} if paths else ()

    def is_source(path: PurePosixPath) -> bool:
        folders = path.parts[:-1]
        is_generated = any(name in _GENERATED or name[0] == "." for name in folders)
        is_own = path.name.split(".")[0] not in stems and not path.name.startswith("_")
        return bool(folders) and is_code(str(path)) and is_own and not is_generated

    files = (path for path in paths if (work / path).is_file() and not (work / path).is_symlink())
    new = (path for path in files if not os.path.lexists(store.project.root / path))
    return [p for p in new if ("/" in p and p in task) or is_source(PurePosixPath(p))]


def copy_submodule(source: Path, target: Path) -> None:
    """Give an agent a copy, where a throwaway layer would hide what it wrote."""
    if not any(target.iterdir()):
        skipped = shutil.ignore_patterns(".git")
        shutil.copytree(source, target, symlinks=True, ignore=skipped, dirs_exist_ok=True)


def in_submodule(source: Path, copy: Path, *, is_whole: bool) -> Iterator[str]:
    """Yield what was edited or added in a checkout's submodule, or removed from a whole copy."""
    if copy.resolve() != copy or not (source / ".git").exists():
        return
    tracked = split(git("ls-files", "-z", cwd=source))
    for path in (path for path in tracked if (source / path).is_file()):
        if not (copy / path).is_file():
            yield from [path] * is_whole
        elif not filecmp.cmp(source / path, copy / path):
            yield path
    for folder, below, names in os.walk(copy):
        below[:] = [name for name in below if name not in _GENERATED and name[0] != "."]
        paths = (Path(folder, name).relative_to(copy).as_posix() for name in names)
        yield from (path for path in paths if not os.path.lexists(source / path))


def require_committed_submodules(store: Store, tree: str) -> None:
    """Refuse uncommitted edits in a submodule: checks see them, and a verdict cannot name them."""
    for name in store.files(tree).submodules:
        if ((folder := store.project.root / name) / ".git").exists():
            rows = split(git("status", "--porcelain", "-z", "-uall", "--no-renames", cwd=folder))
            edits = (row[3:] for row in rows if row[0] != "?" or is_code(row[3:]))
            if path := next(edits, None):
                raise UsageError(
                    f"The submodule {name} has an uncommitted change to {path}, which no verdict "
                    "on this project can cover",
                    "Commit it inside the submodule, or set it aside",
                )
