"""Shows a change as readable text, whatever encoding its files were saved in."""

from collections.abc import Iterator
from itertools import islice

from arena.formats.encoding import is_utf8, legible
from arena.workspace.store import Entry, Store

_MOST_RECODED, _LARGEST_RECODED = 200, 2_000_000


def diff(store: Store, old: str, new: str, *, context: int = 3) -> str:
    """Return the diff of two trees, or only a count of files if it is too large to judge."""
    if store.is_too_large(old, new):
        return f"A change to {len(store.changes(old, new)):,} file(s), too large to show.\n"
    words = ("diff-tree", "-r", "-p", "-M", f"-U{context}")
    shown = store.git(*words, old, new).decode(errors="replace")
    if ("\nBinary files " in shown or "\ufffd" in shown) and (trees := _recoded(store, old, new)):
        return store.git(*words, *trees).decode(errors="replace")
    return shown


def _recoded(store: Store, old: str, new: str) -> list[str]:
    """Build UTF-8 trees of the changed files, before and after. Empty if none needs recoding."""
    texts = dict(islice(_in_other_encodings(store, old, new), _MOST_RECODED))
    if not texts:
        return []
    changes = store.changes(old, new)
    sides = {c.path: c.old for c in changes}, {c.path: c.new for c in changes}
    for path, pair in texts.items():
        for side, text in zip(sides, pair, strict=True):
            if entry := side[path]:
                side[path] = Entry(entry.mode, store.blob(text.encode(errors="replace")))
    return [store.compose(store.empty, side) for side in sides]


def _in_other_encodings(store: Store, old: str, new: str) -> Iterator[tuple[str, tuple[str, str]]]:
    paths = [path for path, size in store.weights(old, new).items() if size <= _LARGEST_RECODED]
    olds, news = store.read_many(old, paths), store.read_many(new, paths)
    for path in paths:
        sides = olds.get(path, b""), news.get(path, b"")
        if any(b"\0" in data or not is_utf8(data) for data in sides):
            before, after = map(legible, sides)
            # A change of nothing but the encoding must still show.
            if before is not None and after is not None and before != after:
                yield path, (before, after)
