"""Reads from a revision's files whether they stand as before a fix or as after it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from arena.core.errors import SetupError
from arena.formats.diff import FileDiff, Hunk
from arena.trace import source
from arena.trace.layout import normalized
from arena.trace.repository import Commit, Repository
from arena.trace.versions.copies import main_changes

# `absent`: the file or the function is not there. `other`: it is, in some third form.
Form = Literal["before", "after", "other", "absent"]

_MOST_FILES = 12
_MOST_HUNKS = 40
_CONTEXTS = (2, 4, 8, 16)
_TELLING_LINE = 8
_IMPORT = r"\s*(#\s*include|import |from \S+ import|$)"


@dataclass(frozen=True)
class _Edit:
    """Holds one hunk's two sides, each with enough context to tell it from the other version."""

    function: str
    before: str
    after: str
    # Lines that only the old version of the function has, and only the new one.
    stale: tuple[str, ...]
    fresh: tuple[str, ...]


@dataclass(frozen=True)
class Content:
    """Holds the form in which a revision has each hunk of the fix."""

    forms: frozenset[Form]

    @property
    def is_mended(self) -> bool:
        return self.forms - {"absent"} == {"after"}

    @property
    def is_unmended(self) -> bool:
        return "before" in self.forms and "after" not in self.forms

    @property
    def is_partly_mended(self) -> bool:
        return {"before", "after"} <= self.forms


class Contents:
    def __init__(self, repo: Repository, fix: Commit) -> None:
        self._repo, self._parent = repo, fix.parents[0]
        diffs = [diff for diff in main_changes(fix) if diff.old_path][:_MOST_FILES]
        self._edits = {diff.old_path or "": list(_edits(repo, fix, diff)) for diff in diffs}
        self._names = {diff.old_path or "": [diff.old_path or "", diff.path] for diff in diffs}
        self._forms: dict[tuple[str, str], frozenset[Form]] = {}

    def at(self, revision: str) -> Content:
        paths = [path for path, edits in self._edits.items() if edits]
        return Content(frozenset(form for path in paths for form in self._of_file(revision, path)))

    def is_as_before(self, revision: str) -> bool:
        """Tell whether the fixed functions are wholly as they were before the fix."""
        for path, edits in self._edits.items():
            old = self._repo.lines(self._parent, path) or []
            new = self._repo.lines(revision, self._find(revision, path)[0]) or []
            if any(_body(path, old, e.function) != _body(path, new, e.function) for e in edits):
                return False
        return True

    def _of_file(self, revision: str, path: str) -> frozenset[Form]:
        name, blob = self._find(revision, path)
        if not blob:
            return frozenset(["absent"])
        if (path, blob) not in self._forms:
            try:
                lines = self._repo.lines(revision, name) or []
            except SetupError:  # A partial clone lacks it.
                return frozenset(["other"])
            whole = "".join(normalized(path, lines))
            forms = (_form(edit, path, lines, whole) for edit in self._edits[path])
            self._forms[path, blob] = frozenset(forms)
        return self._forms[path, blob]

    def _find(self, revision: str, path: str) -> tuple[str, str | None]:
        """Find a file's name and blob in a revision. Names found before save seeking a rename."""
        for name in dict.fromkeys(self._names[path]):
            if blob := self._repo.blob_id(revision, name):
                return name, blob
        if renamed := self._repo.former_name(revision, self._parent, path):
            self._names[path].append(renamed)
            return renamed, self._repo.blob_id(revision, renamed)
        return path, None


def _edits(repo: Repository, fix: Commit, diff: FileDiff) -> Iterator[_Edit]:
    path = diff.old_path or ""
    old = repo.lines(fix.parents[0], path) or []
    new = (repo.lines(fix.id, diff.new_path) or []) if diff.new_path else []
    whole_old, whole_new = "".join(normalized(path, old)), "".join(normalized(path, new))
    for hunk in diff.hunks[:_MOST_HUNKS]:
        if _is_incidental(path, hunk):
            continue
        for context in _CONTEXTS:
            before = _window(path, old, hunk.old_start, len(hunk.removed), context)
            after = _window(path, new, hunk.new_start, len(hunk.added), context)
            if before not in whole_new and after not in whole_old:
                break
        header = source.enclosing(old, hunk.old_start - (not hunk.removed))
        function = source.function_name(old[header - 1]) if header else ""
        yield _Edit(
            function,
            # At a file's end or start, one side can be part of the other, and then tells nothing.
            "" if before in whole_new else before,
            "" if after in whole_old else after,
            _only_in(normalized(path, hunk.removed), _body(path, new, function) or whole_new),
            _only_in(normalized(path, hunk.added), _body(path, old, function) or whole_old),
        )


def _is_incidental(path: str, hunk: Hunk) -> bool:
    old, new = normalized(path, hunk.removed), normalized(path, hunk.added)
    only_imports = all(re.match(_IMPORT, line) for line in (*hunk.removed, *hunk.added))
    return only_imports or "".join(old) == "".join(new)


def _window(path: str, lines: Sequence[str], start: int, count: int, context: int) -> str:
    above = normalized(path, lines[max(0, start - 100) : start - 1])[-context:]
    below = normalized(path, lines[start - 1 + count : start + 100 + count])[:context]
    return "".join((*above, *normalized(path, lines[start - 1 : start - 1 + count]), *below))


def _only_in(lines: Sequence[str], other: str) -> tuple[str, ...]:
    return tuple(line for line in lines if len(line) >= _TELLING_LINE and line not in other)


def _body(path: str, lines: Sequence[str], function: str) -> str:
    """Join the code of every function with this name."""
    starts = [
        number
        for number, line in enumerate(lines, 1)
        if function and function in line and source.function_name(line) == function
        if source.enclosing(lines, number) == number
    ]
    bodies = (lines[start - 1 : source.block_end(lines, start)] for start in starts)
    return "".join(line for body in bodies for line in normalized(path, body))


def _form(edit: _Edit, path: str, lines: Sequence[str], whole: str) -> Form:
    if edit.before and edit.before in whole:
        return "before"
    if edit.after and edit.after in whole:
        return "after"
    # The neighbouring lines differ, so look for the changed ones alone, within their function.
    body = _body(path, lines, edit.function) if edit.function else whole
    if not body:
        return "absent"
    if edit.stale and all(line in body for line in edit.stale):
        return "before"
    has_fresh = edit.fresh and all(line in body for line in edit.fresh)
    return "after" if has_fresh and not any(line in body for line in edit.stale) else "other"
