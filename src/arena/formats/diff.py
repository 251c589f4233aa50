"""Parses git's diffs, and cuts them into parts that fit a model's context."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

from arena.core.text import estimate_tokens

# Nothing here may depend on the configuration of the repository studied, or of the user.
PATCH_FLAGS = ("-p", "-U0", "--full-index", "--no-ext-diff", "--no-textconv", "--no-color")

_HUNK = re.compile(r"-(\d+)(,0 )?\S* ?\+(\d+)(,0 )?")
_INDEX = re.compile(r"^index ([0-9a-f]+)\.\.([0-9a-f]+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Hunk:
    """Holds one change. Lines count from 1; an empty side starts at the line after the change."""

    old_start: int
    removed: tuple[str, ...]
    new_start: int
    added: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class FileDiff:
    """Holds one file's changes. A path is None on the side where the file does not exist."""

    old_path: str | None
    new_path: str | None
    hunks: tuple[Hunk, ...] = ()
    old_blob: str = ""
    new_blob: str = ""
    binary: bool = False

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @property
    def added(self) -> list[str]:
        return [line for hunk in self.hunks for line in hunk.added]

    @property
    def removed(self) -> list[str]:
        return [line for hunk in self.hunks for line in hunk.removed]


def sections(diff: str) -> list[str]:
    """Cut a diff before each file. The first item is whatever precedes the first file."""
    # Every line of content starts with a sign, so the separator cannot stand inside one.
    return re.split(r"(?m)^(?=diff --git )", diff)


def parse_patch(text: str) -> tuple[FileDiff, ...]:
    """Parse a diff that was made with `PATCH_FLAGS`."""
    return tuple(map(parse_file, sections(text)[1:]))


def numbered_lines(section: str) -> Iterator[tuple[str, str, int | None, int | None]]:
    """Yield the sign, text, old number and new number of each line. A hunk's header has `@`."""
    for body in section.split("\n@@ ")[1:]:
        header, *lines = body.split("\n")
        if found := _HUNK.match(header):
            old, new = int(found[1]), int(found[3])
            yield "@", f"@@ {header}", None, None
            for line in lines:
                is_old, is_new = line.startswith(("-", " ")), line.startswith(("+", " "))
                if is_old or is_new:
                    yield line[0], line[1:], old if is_old else None, new if is_new else None
                old, new = old + is_old, new + is_new


def removed_lines(diff: str) -> list[str]:
    """Return the lines that a diff removes from any file, without their signs."""
    lines = (line for section in sections(diff) for line in numbered_lines(section))
    return [text for sign, text, _, _ in lines if sign == "-"]


def parse_file(section: str) -> FileDiff:
    head, *bodies = section.removeprefix("diff --git ").split("\n@@ ")
    old, new = _paths(head.split("\n"))
    blobs = _INDEX.search(head)
    # A submodule's hunks are commit ids, not lines of a file.
    opaque = "\nBinary files " in head or bool(re.search(r"(?m)(mode|^index \S+) 160000$", head))
    hunks = () if opaque else tuple(filter(None, map(_hunk, bodies)))
    return FileDiff(old, new, hunks, blobs[1] if blobs else "", blobs[2] if blobs else "", opaque)


def _paths(head: list[str]) -> tuple[str | None, str | None]:
    # Unless the file was renamed, the first line is the same name twice.
    name = _unquote(head[0][: len(head[0]) // 2])[2:]
    old: str | None = name
    new: str | None = name
    for line in head[1:]:
        if line.startswith("new file"):
            old = None
        elif line.startswith("deleted file"):
            new = None
        elif line.startswith("rename from "):
            old = _unquote(line.removeprefix("rename from "))
        elif line.startswith("rename to "):
            new = _unquote(line.removeprefix("rename to "))
    return old, new


def _unquote(name: str) -> str:
    if not name.startswith('"'):
        return name
    escaped = name[1:-1].encode(errors="surrogateescape")
    raw = codecs.decode(escaped, "unicode_escape", "replace").encode("latin-1", "replace")
    return raw.decode(errors="surrogateescape")


def _hunk(body: str) -> Hunk | None:
    header, *lines = body.split("\n")
    found = _HUNK.match(header)
    if not found:
        return None
    return Hunk(
        int(found[1]) + bool(found[2]),
        tuple([line[1:] for line in lines if line[:1] == "-"]),
        int(found[3]) + bool(found[4]),
        tuple([line[1:] for line in lines if line[:1] == "+"]),
    )


def split_diff(diff: str, tokens: int) -> list[str]:
    """Cut a diff into parts of at most `tokens` each, losing no line."""
    parts = [""]
    for section in sections(diff):
        for piece in _pieces(section, tokens):
            if parts[-1] and estimate_tokens(parts[-1] + piece) > tokens:
                parts.append("")
            parts[-1] += piece
    return parts


def _pieces(section: str, tokens: int) -> Iterator[str]:
    """Cut one file's diff. Each piece repeats the header, so that the reviewer knows the file."""
    if estimate_tokens(section) <= tokens:
        yield section
        return
    header = section[: section.find("\n@@") + 1]
    if estimate_tokens(header) > tokens // 2:
        header = ""
    space = tokens - estimate_tokens(header)
    piece, size = "", 0
    # A character is at most one token, so even a minified line is cut small enough.
    for line in re.findall(rf"[^\n]{{1,{max(1, space - 1)}}}\n?|\n", section[len(header) :]):
        if piece and size + estimate_tokens(line) > space:
            yield header + piece
            piece, size = "", 0
        piece, size = piece + line, size + estimate_tokens(line)
    yield header + piece
