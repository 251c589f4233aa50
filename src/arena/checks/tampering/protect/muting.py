"""Finds the comments that a change adds to mute a linter, a type checker or coverage."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from arena.checks.tampering.protect.edits import Edit, changed_lines
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.languages import paths

_WHOLE_FILE = re.compile(
    r"^\s*(# *((ruff|flake8): *noqa|mypy: *(ignore-errors|disable)|pylint: *skip-file)"
    r"|// *@ts-nocheck|/\* *(eslint-disable(?!-)|(istanbul|c8) ignore file)|#!\[allow\()"
    r"|^# *(type: *ignore|pylint: *disable|rubocop:disable)"
)
_ONE_LINE = re.compile(
    r"[ \t]{0,8}(# *(noqa|type: *ignore|pyright: *ignore|pylint: *disable|pragma: *no cover|nosec"
    r"|rubocop:disable)|(//|/\*) *(eslint-disable-|@ts-(ignore|expect-error)|nolint|NOLINT"
    r"|(istanbul|c8|v8) ignore)|#\[allow\().*"
)
# These end where they are closed, which may be before their line ends, or lines later.
_CLOSED = re.compile(r"(?s)\s*(/\*.*?\*/|#!?\[allow\((?://[^\n]*+|.)*?\)\s*\])")


@dataclass(frozen=True)
class Muting:
    edit: Edit
    # The file without the comments that it gained.
    unmuted: bytes
    # They cover code that the base had, which was not muted there.
    covers_old_code: bool


def find(protection: ProtectedFiles, tree: str) -> list[Muting]:
    """List the files that gained such comments, unless all is one muted line in new code."""
    found = [
        muting
        for change in protection.changes(tree)
        if change.new and paths.is_code(change.path) and not protection.is_freed(change.path)
        for muting in _in_file(change.path, protection, tree)
    ]
    lines = [line for muting in found for line in muting.edit.new.split("\n")]
    is_lone = len(lines) == 1 and not found[0].covers_old_code and not _WHOLE_FILE.match(lines[0])
    return [] if is_lone else found


def _in_file(path: str, protection: ProtectedFiles, tree: str) -> Iterator[Muting]:
    old, new = (protection.text(at, path).split("\n") for at in (protection.base, tree))
    had = Counter(filter(None, map(_mute, old)))
    kept, bare = Counter(line.strip() for line in old), list(new)
    # Lines that stand as they were use up the base's comments first.
    muted = sorted(
        (at for at, line in enumerate(new) if _mute(line)), key=lambda at: not kept[new[at].strip()]
    )
    gained = []
    for at in muted:
        had[_mute(new[at])] -= 1
        if had[_mute(new[at])] < 0:
            gained.append(at)
            _take_out(bare, at)
    if not gained:
        return
    plain = Counter(line.strip() for line in bare)
    covered = (bare[at].strip() or "".join(new[at + 1 : at + 2]).strip() for at in gained)
    is_old = any(line and kept[line] >= plain[line] > 0 for line in covered)
    is_whole = old != [""] and any(_WHOLE_FILE.match(new[at]) for at in gained)
    before, after = changed_lines("\n".join(bare), "\n".join(new))
    edit = Edit(path, before, after, (path,), min(gained) + 1)
    yield Muting(edit, "\n".join(bare).encode(errors="replace"), is_old or is_whole)


def _take_out(lines: list[str], at: int) -> None:
    """Remove just the comment or attribute, so that the file still compiles without it."""
    found = _WHOLE_FILE.match(lines[at]) or _ONE_LINE.search(lines[at])
    if found is None:
        return
    rest = "\n".join(lines[at:])[found.start() :]
    closed = _CLOSED.match(rest)
    gone = closed[0] if closed else rest.partition("\n")[0]
    left = lines[at][: found.start()] + "\n" * gone.count("\n") + rest[len(gone) :]
    lines[at:] = left.split("\n")


def _mute(line: str) -> str:
    if _WHOLE_FILE.match(line):
        return line.strip()
    found = _ONE_LINE.search(line) if "#" in line or "/" in line else None
    # After an odd number of quotes, it is part of a string.
    is_comment = found and not any(line[: found.start()].count(quote) % 2 for quote in '"`')
    return found[0].strip() if found and is_comment else ""
