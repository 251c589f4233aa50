"""Git's patches, read from `-U0 --full-index` output."""

import codecs
import re
from dataclasses import dataclass

# Nothing here may depend on the configuration of the repository studied, or of the user.
PATCH_FLAGS = ("-p", "-U0", "--full-index", "--no-ext-diff", "--no-textconv", "--no-color")

_HUNK = re.compile(r"-(\d+)(,0 )?\S* ?\+(\d+)(,0 )?")
_INDEX = re.compile(r"^index ([0-9a-f]+)\.\.([0-9a-f]+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Hunk:
    """Lines count from 1. An empty side starts at the line that follows the change."""

    old_start: int
    removed: tuple[str, ...]
    new_start: int
    added: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class FileDiff:
    """A path is None on the side where the file does not exist."""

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


def parse_patch(text: str) -> tuple[FileDiff, ...]:
    # Every line of content starts with a sign, so these separators cannot stand inside one.
    return tuple(_file(section) for section in f"\n{text}".split("\ndiff --git ")[1:])


def _file(section: str) -> FileDiff:
    head, *bodies = section.split("\n@@ ")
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
