"""Writes commits into the user's repository, through their own filters and in their own name."""

import os
from collections.abc import Mapping
from pathlib import Path

from arena.workspace.git import git, join, split
from arena.workspace.merge import merge
from arena.workspace.refs import RefUpdate, head_ref
from arena.workspace.store import SUBMODULE, Entry, Store
from arena.workspace.transaction import Conflict

# The scratch index must hold every path, in one file.
_WHOLE = ("core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false")
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


def commit(store: Store, parent: str, before: str, after: str, message: str) -> str:
    """Commit the change between two of the store's trees on top of `parent`. No ref moves."""
    project, changes = store.project, store.changes(before, after)
    links = [f"{SUBMODULE} {c.new.id}\t{c.path}" for c in changes if _is_submodule(c.new) and c.new]
    files = {c.path: c.new for c in changes if c.new and not _is_submodule(c.new)}
    gone = [change.path for change in changes if change.new is None]
    with store.scratch() as folder:
        work = _lay_out(store, files, folder)
        env = {
            "GIT_DIR": str(project.git_dir),
            "GIT_WORK_TREE": str(work),
            "GIT_INDEX_FILE": str(folder / "index"),
        }

        def there(*words: str, stdin: bytes = b"") -> bytes:
            return git(*words, cwd=work, env=env, stdin=stdin, config=_WHOLE)

        there("read-tree", parent or "--empty")
        there("update-index", "--force-remove", "-z", "--stdin", stdin=join(gone))
        there("update-index", "--add", "--replace", "-z", "--stdin", stdin=join(files))
        there("update-index", "-z", "--index-info", stdin=join(links))
        tree = there("write-tree").decode().strip()
    is_signed = project.git("config", "--type=bool", "commit.gpgSign", allow=(0, 1)) == b"true\n"
    words = ("commit-tree", tree, *(("-p", parent) if parent else ()), *["-S"] * is_signed)
    text = message.replace("\0", "").encode(errors="replace")
    return git(*words, cwd=project.root, env=_identity(store), stdin=text).decode().strip()


def moving_head(store: Store, old: str, new: str) -> RefUpdate:
    """Plan to move the current branch, so that what the user has staged stays staged."""
    project = store.project
    assert project.git_dir
    if any((project.git_dir / name).exists() for name in _UNFINISHED):
        raise Conflict("Nothing was changed: a merge is unfinished", "Commit it or abort it first")
    start, end = (project.revision(name, "tree") if name else store.empty for name in (old, new))
    assert start and end
    changed = {change.path for change in store.changes(start, end)}
    rows = (row.partition("\t") for row in split(project.git("ls-files", "-z", "--stage")))
    staged = {path: Entry(*about.split()[:2]) for about, _, path in rows if path in changed}
    index = store.compose(start, {path: staged.get(path) for path in changed})
    merged = merge(store, start, index, end)
    if merged.conflicts:
        raise Conflict(
            f"Nothing was changed: you have staged other edits to {', '.join(merged.conflicts)}",
            "Commit or unstage them first",
        )
    steps = store.changes(index, merged.tree)
    if mixed := [c.new.id for c in steps if c.new and c.new != store.files(end).get(c.path)]:
        for data in store.blobs(mixed):
            project.git("hash-object", "-w", "--no-filters", "--stdin", stdin=data)
    nothing = Entry("0", "0" * len(start))
    before = tuple(f"{(c.old or nothing).mode} {(c.old or nothing).id}\t{c.path}" for c in steps)
    after = tuple(f"{(c.new or nothing).mode} {(c.new or nothing).id}\t{c.path}" for c in steps)
    return RefUpdate(head_ref(project), old, new, before, after)


def _is_submodule(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == SUBMODULE


def _lay_out(store: Store, files: Mapping[str, Entry], folder: Path) -> Path:
    work = folder / "files"
    work.mkdir()
    tree = store.compose(store.empty, files)
    store.git("read-tree", "--reset", "-u", tree, work=work, index=folder / "laid")
    return work


def _identity(store: Store) -> dict[str, str]:
    """Take the user's name as git would, or Arena's on a machine where git knows none."""
    env = {k: v for k, v in os.environ.items() if k.startswith(("GIT_AUTHOR_", "GIT_COMMITTER_"))}
    for who in ("AUTHOR", "COMMITTER"):
        if not git("var", f"GIT_{who}_IDENT", cwd=store.project.root, env=env, allow=(0, 128)):
            env |= {f"GIT_{who}_NAME": "Arena", f"GIT_{who}_EMAIL": "arena@localhost"}
    return env
