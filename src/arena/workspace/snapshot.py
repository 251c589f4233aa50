"""Stores a working tree and returns its id, without touching its files or its index."""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from arena.core.errors import UsageError
from arena.system.files import remove, write_whole
from arena.workspace.git import GitError, join, lines, split
from arena.workspace.project import SHARED, STATE, Project
from arena.workspace.store import EXECUTABLE, FILE, Entry, Store
from arena.workspace.transaction import settled

MAX_FILES = 500_000
MAX_NEW_FILE_BYTES = 500_000_000

# A line of `git ls-files -z -v --stage`: flag, mode, id, stage and path.
_Row = tuple[str, str, str, str, str]
_ROW = re.compile(r"(.) (\d+) (\w+) (\d)\t([^\0]*)\0")

# Litter that is never part of a change, also in a project with no .gitignore.
_LITTER = """\
__pycache__/
*.pyc
*.egg-info/
.pytest_cache/
.mypy_cache/
.ruff_cache/
.hypothesis/
.coverage
.tox/
.venv/
node_modules/
.DS_Store
"""


def snapshot(store: Store) -> str:
    """Store the user's files as they are now: staged, unstaged and untracked, but not ignored."""
    project = store.project
    if project.git_dir is None and project.root in (Path.home(), *Path.home().parents):
        raise UsageError(f"{project.root} is not a project", "Run Arena in the project's folder")
    write_whole(store.path / "info/exclude", _excludes(project))
    with settled(store), store.scratch() as folder:
        index = folder / "index"
        if project.git_dir and (project.git_dir / "index").exists():
            _seed(store, project.git_dir / "index", index)
        return store.keep(capture(store, project.root, index), is_snapshot=True)


def capture(
    store: Store,
    work: Path,
    index: Path,
    leave: Collection[str] = (),
    before_storing: Callable[[list[str]], None] = lambda _: None,
) -> str:
    """Bring `index` up to the files under `work`, but for the paths in `leave`.

    `before_storing` is given the new and changed paths, and may rewrite those files.
    """
    inside = tuple(f"{path}/" for path in leave)
    git = partial(store.git, work=work, index=index)

    def counts(path: str) -> bool:
        return not (
            path.endswith("/") or path in leave or path.startswith(inside) or _is_state(path)
        )

    # Each of the two walks the whole project.
    with ThreadPoolExecutor(1) as pool:
        compared = pool.submit(
            git, "diff-files", "-z", "--name-status", "--ignore-submodules=dirty"
        )
        new = list(filter(counts, _untracked(store, work, index, counts)))
    _refuse_bulk(work, new)
    fields = split(compared.result())
    old = {path: how for how, path in zip(fields[::2], fields[1::2], strict=True) if counts(path)}
    # Git will not look at a path whose folder has become a link, so it is told what is gone.
    if gone := [path for path in old if old[path] == "D"]:
        git("update-index", "--force-remove", "-z", "--stdin", stdin=join(gone))
    if there := [path for path in old if old[path] != "D"] + new:
        before_storing(there)
        git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=join(there))
    return store.write_tree(index)


def _untracked(store: Store, work: Path, index: Path, counts: Callable[[str], bool]) -> list[str]:
    """List new files. A repository that a solver made is undone, since it would hide them."""
    words = ("ls-files", "-z", "--others", "--exclude-standard")
    paths = split(store.git(*words, work=work, index=index))
    nested = (work / path / ".git" for path in paths if path[-1] == "/" and counts(path[:-1]))
    if work == store.project.root or not (found := list(filter(os.path.lexists, nested))):
        return paths
    for path in found:
        remove(path)
    return _untracked(store, work, index, counts)


def _refuse_bulk(work: Path, new: list[str]) -> None:
    """Refuse too many or too large new files, before they are copied into every checkout."""
    if len(new) > MAX_FILES:
        raise UsageError(
            f"There are {len(new):,} new files; the limit is {MAX_FILES:,}",
            "Add what is not source to .gitignore",
        )
    for path in new:
        if (size := _size(work, path) or 0) > MAX_NEW_FILE_BYTES:
            raise UsageError(
                f"The new file {path} has {size:,} bytes; the limit is {MAX_NEW_FILE_BYTES:,}",
                "Add it to .gitignore and run again; name it in `carry` if a check reads it",
            )


def _size(folder: Path, path: str) -> int | None:
    try:
        # A Path for each file of a project would take longer than the call itself.
        return os.lstat(f"{folder}/{path}").st_size
    except OSError:
        return None


def tree_at(store: Store, revision: str | None, current: str) -> str:
    """Return the tree of a revision (None: HEAD, or nothing before the first commit).

    A file that git converts on checkout (line ends, LFS) and that has not changed since is given
    as it stands in `current`, so that the conversion does not look like an edit. So is an
    executable bit that git is told not to trust.
    """
    project = store.project
    tree = project.revision(revision or "HEAD", "tree")
    if tree is None and revision not in (None, "HEAD"):
        if revision and revision.isalnum() and store.has(f"{revision}^{{tree}}"):
            return store.keep(store.git("rev-parse", f"{revision}^{{tree}}").decode().strip())
        raise UsageError(f"There is no revision {revision!r}", "Name a commit, branch or tag")
    if tree is None:
        return store.empty
    tree = _with_untrusted_modes(store, store.keep(tree), current)
    edited = [
        c for c in store.changes(tree, current) if c.old and c.new and c.new.mode[:3] == "100"
    ]
    if not edited or not _may_convert(project):
        return tree
    edited = [change for change in edited if "\n" not in change.path]
    asked = lines(change.path for change in edited)
    cleaned = project.git("hash-object", "--stdin-paths", stdin=asked).decode().split()
    converted: dict[str, bytes | Entry] = {}
    for change, name in zip(edited, cleaned, strict=True):
        assert change.old and change.new
        if name == change.old.id:
            converted[change.path] = Entry(change.old.mode, change.new.id)
        elif name != change.new.id:
            converted[change.path] = project.git("cat-file", "--filters", f"{tree}:{change.path}")
    return store.compose(tree, converted)


def _with_untrusted_modes(store: Store, tree: str, current: str) -> str:
    """Copy executable bits from `current` if git distrusts them, as on a Windows drive."""
    modes = {
        change.path: Entry(change.new.mode, change.old.id)
        for change in store.changes(tree, current)
        if change.old and change.new and {change.old.mode, change.new.mode} == {FILE, EXECUTABLE}
    }
    asked = ("config", "--type=bool", "core.fileMode")
    is_untrusted = modes and store.project.git(*asked, allow=(0, 1)).strip() == b"false"
    return store.compose(tree, modes) if is_untrusted else tree


def _is_state(path: str) -> bool:
    return path.startswith(f"{STATE}/") and not path.startswith(SHARED)


def _excludes(project: Project) -> bytes:
    parts = [_LITTER.encode()]
    parts += [os.fsencode(f"/{found.parent.name}/") for found in project.root.glob("*/pyvenv.cfg")]
    if (project.root / "Cargo.toml").exists():
        parts.append(b"/target/")
    named = project.git("config", "--path", "core.excludesFile", allow=(0, 1)).strip()
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git/ignore"
    files = [project.root / os.fsdecode(named) if named else default]
    if project.common_dir:
        files.append(project.common_dir / "info/exclude")
    return b"\n".join(parts + [file.read_bytes() for file in files if file.is_file()])


def _seed(store: Store, real: Path, index: Path) -> None:
    """Start from the user's index, whose time stamps spare reading every file."""
    project = store.project
    shutil.copy2(real, index)
    try:
        listing = store.git("ls-files", "-z", "-v", "--stage", work=project.root, index=index)
        whole = False
    except GitError:  # A split index does not open away from its repository.
        index.unlink()
        listing, whole = project.git("ls-files", "-z", "-v", "--stage"), True
    rows: list[_Row] = _ROW.findall(os.fsdecode(listing))
    if any(stage != "0" for _, _, _, stage, _ in rows):
        raise UsageError("A merge is unfinished", "Resolve its conflicts and `git add` the files")
    converted = _converted(store, rows) if _may_convert(project) else set()
    # An entry written anew has no time stamp and no "assume unchanged" flag, so it is read.
    doubted = [
        f"{mode} {name}\t{path}"
        for flag, mode, name, _, path in rows
        if whole or path in converted or (flag != "H" and not _is_sparse(project, flag, path))
    ]
    if doubted:
        store.git("update-index", "-z", "--index-info", stdin=join(doubted), index=index)


def _is_sparse(project: Project, flag: str, path: str) -> bool:
    return flag in "Ss" and not os.path.lexists(project.root / path)


def _may_convert(project: Project) -> bool:
    if project.common_dir and (project.common_dir / "info/attributes").exists():
        return True
    settings = r"^core\.(autocrlf|attributesfile)$"
    return bool(
        project.git("config", "--get-regexp", settings, allow=(0, 1))
        or project.git("ls-files", "--", ".gitattributes", "*/.gitattributes")
    )


def _converted(store: Store, rows: Iterable[_Row]) -> set[str]:
    """Find the files whose size differs from their blob's: converted by git, or edited."""
    files = {path: name for _, mode, name, _, path in rows if mode in (FILE, EXECUTABLE)}
    sizes, root = store.sizes(files.values()), store.project.root
    pairs = zip(files, sizes, strict=True)
    return {path for path, size in pairs if _size(root, path) not in (size, None)}
