"""Merges trees three ways."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from arena.workspace.store import EXECUTABLE, FILE, Change, Entry, Store


@dataclass(frozen=True)
class Merge:
    """Holds a merged tree. A text conflict carries git's markers; any other keeps our side."""

    tree: str
    conflicts: tuple[str, ...]


def merge(store: Store, base: str, ours: str, theirs: str) -> Merge:
    if ours == base:
        return Merge(theirs, ())
    mine = {change.path: change.new for change in store.changes(base, ours)}
    my_files = {path for path, entry in mine.items() if entry}
    my_folders = {str(parent) for path in my_files for parent in PurePosixPath(path).parents}
    edits: dict[str, Entry | None] = {}
    conflicts = []
    for change in store.changes(base, theirs):
        path, clean = change.path, True
        if change.new and (
            path in my_folders or any(str(up) in my_files for up in PurePosixPath(path).parents)
        ):
            clean = False
        elif path not in mine:
            edits[path] = change.new
        elif mine[path] != change.new:
            edits[path], clean = _merge_file(store, change, mine[path])
        if not clean:
            conflicts.append(path)
    return Merge(store.compose(ours, edits), tuple(conflicts))


def _merge_file(store: Store, change: Change, ours: Entry | None) -> tuple[Entry | None, bool]:
    old, theirs = change.old, change.new
    if not ours or not theirs or {ours.mode, theirs.mode} - {FILE, EXECUTABLE}:
        return ours, False
    mode = theirs.mode if old and ours.mode == old.mode else ours.mode
    old_id = old.id if old else store.blob(b"")
    if ours.id in (old_id, theirs.id) or theirs.id == old_id:
        return Entry(mode, theirs.id if ours.id == old_id else ours.id), True
    text, clean = merge_text(store, *store.blobs([old_id, ours.id, theirs.id]))
    return Entry(mode, store.blob(text)), clean


def merge_text(store: Store, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """Merge one file's bytes, and say whether that was clean. A binary file stays ours."""
    texts = {"ours": ours, "base": base, "theirs": theirs}
    if any(b"\0" in text for text in texts.values()):
        return ours, False
    with store.scratch() as folder:
        for name, text in texts.items():
            (folder / name).write_bytes(text)
        run = partial(store.git, "merge-file", "-p", work=folder, allow=tuple(range(128)))
        merged = run(*texts)
        # Markers may be the file's own text. They are, if favouring a side changes nothing.
        return merged, b"<<<<<<< ours" not in merged or merged == run("--ours", *texts)


def holds_edit(before: bytes, after: bytes, now: bytes) -> bool:
    """Tell whether `now` has the lines that an edit added, and lacks those that it removed."""
    old, new, there = (Counter(text.splitlines()) for text in (before, after, now))
    is_added = all(there[line] > old[line] for line in new - old)
    return is_added and all(there[line] < old[line] for line in old - new)


def holds_change(store: Store, before: str, after: str, tree: str) -> bool:
    """Tell whether `tree` has the change from `before` to `after`, whatever came on top of it."""
    listing = store.files(tree)
    other = [
        change for change in store.changes(before, after) if listing.get(change.path) != change.new
    ]
    if any(
        change.new is None or listing.get(change.path) in (None, change.old) for change in other
    ):
        return False
    paths = [change.path for change in other]
    texts = [store.read_many(one, paths) for one in (before, after, tree)] if paths else []
    return all(holds_edit(*(text.get(path, b"") for text in texts)) for path in paths)
