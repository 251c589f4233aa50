"""Moves one of the user's branches, and the index with it. Each step can be repeated."""

import os
import time
from dataclasses import dataclass

from arena.core.errors import UsageError
from arena.workspace.git import GitError, git, join, split
from arena.workspace.project import Project

_LOCK_SECONDS = 3.0


@dataclass(frozen=True)
class RefUpdate:
    """`old` is empty for a ref that is to be made, and `new` for one that is to go."""

    ref: str
    old: str
    new: str
    # Lines for `git update-index --index-info`, where the ref is the one checked out.
    index_before: tuple[str, ...] = ()
    index_after: tuple[str, ...] = ()


def head_ref(project: Project) -> str:
    return project.git("symbolic-ref", "-q", "HEAD", allow=(0, 1)).decode().strip() or "HEAD"


def branch_ref(project: Project, name: str) -> str:
    """Refuse a name that git would, also where another branch uses it as a folder."""
    ref = f"refs/heads/{name}"
    is_valid = project.git("check-ref-format", "--normalize", ref, allow=(0, 1)).strip()
    if is_valid != ref.encode(errors="replace") or name.startswith("-") or name in ("HEAD", "@"):
        raise UsageError(f"{name!r} cannot be a branch's name", "Give one such as fix/paging")
    for other in project.git("for-each-ref", "--format=%(refname)", "refs/heads").decode().split():
        if other.startswith(f"{ref}/") or ref.startswith(f"{other}/"):
            taken = other.removeprefix("refs/heads/")
            raise UsageError(f"The branch {taken} is in the way of {name}", "Give another name")
    return ref


def contains(project: Project, commit: str, *among: str) -> list[str]:
    """List the refs whose history holds the commit."""
    asked = ("for-each-ref", "--format=%(refname)", "--contains", commit, *among)
    return os.fsdecode(project.git(*asked)).split()


def is_checked_out(project: Project, ref: str) -> bool:
    listed = os.fsdecode(project.git("worktree", "list", "--porcelain"))
    return f"branch {ref}" in listed.split("\n")


def has_moved(project: Project, update: RefUpdate) -> bool:
    now = project.revision(update.ref) or ""
    if now == update.new or now == update.old or not (now and update.new):
        return now == update.new
    # The user may have committed on top of it since.
    was_undone = update.old and contains(project, update.old, update.ref)
    is_forward = not update.old or project.revision(f"{update.new}^") == update.old
    return bool(contains(project, update.new, update.ref)) if is_forward else not was_undone


def advance(project: Project, update: RefUpdate) -> None:
    is_elsewhere = update.index_after and head_ref(project) != update.ref
    if is_elsewhere or (project.revision(update.ref) or "") != update.old:
        raise GitError("Nothing was changed: the branch moved meanwhile", "Try again")
    _write_index(project, update.index_after)
    change = (update.ref, update.new) if update.new else ("-d", update.ref)
    _when_unlocked(project, "update-ref", "-m", "arena", *change, update.old)


def retreat(project: Project, update: RefUpdate) -> None:
    """Restore the index after an `advance` that did not get as far as the ref."""
    if head_ref(project) != update.ref or (project.revision(update.ref) or "") != update.old:
        return
    rows = (row.partition("\t") for row in split(project.git("ls-files", "-z", "--stage")))
    staged = {path: about.rpartition(" ")[0] for about, _, path in rows}

    def is_ours(line: str) -> bool:
        about, _, path = line.partition("\t")
        return staged.get(path) == (None if about.startswith("0 ") else about)

    pairs = zip(update.index_before, update.index_after, strict=True)
    _write_index(project, tuple(before for before, after in pairs if is_ours(after)))


def unhide(project: Project, paths: tuple[str, ...]) -> None:
    """Make git see that these files are gone, although they lay outside a sparse cone."""
    if paths and (staged := set(paths) & set(split(project.git("ls-files", "-z")))):
        words = ("update-index", "--no-skip-worktree", "-z", "--stdin")
        _when_unlocked(project, *words, stdin=join(staged))


def _write_index(project: Project, lines: tuple[str, ...]) -> None:
    if lines:
        _when_unlocked(project, "update-index", "-z", "--index-info", stdin=join(lines))


def _when_unlocked(project: Project, *words: str, stdin: bytes = b"") -> None:
    """Run git, waiting for locks such as an editor's git holds for a moment."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            # Killed along with Arena, git would leave its lock file in the user's repository.
            git(*words, cwd=project.root, stdin=stdin, detached=True)
        except GitError as error:
            if "File exists" not in error.cause or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
        else:
            return
