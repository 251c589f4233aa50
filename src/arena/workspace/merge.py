"""Merges trees three ways."""

from dataclasses import dataclass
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
    texts = list(store.blobs([ours.id, old_id, theirs.id]))
    if any(b"\0" in text for text in texts):
        return ours, False
    with store.scratch() as folder:
        names = ("ours", "base", "theirs")
        for name, text in zip(names, texts, strict=True):
            (folder / name).write_bytes(text)
        words = ("merge-file", "-p", *names)
        merged = store.git(*words, work=folder, allow=tuple(range(128)))
    markers = b"<<<<<<< ours"
    clean = merged.count(markers) <= max(text.count(markers) for text in texts)
    return Entry(mode, store.blob(merged)), clean
