"""Reads a git repository and never writes to it. Threads may share one object."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from arena.core.errors import SetupError, UsageError
from arena.core.text import one_line
from arena.formats.diff import PATCH_FLAGS, FileDiff, parse_patch
from arena.formats.encoding import decode
from arena.settings import Home
from arena.trace.git import Git, Output

_FORMAT = "--format=%x00%H%x00%P%x00%an%x00%ct%x00%B%x00"
_FULL_ID = r"[0-9a-f]{40}|[0-9a-f]{64}"
FETCH_BLOBS = "Use a full clone, or run `git fetch --refetch --no-filter` in this one"
DEEPEN = "Run `git fetch --unshallow` in it"


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    author: str
    # When it was committed, in seconds since 1970.
    time: int
    message: str
    # Against the first parent, without context lines.
    files: tuple[FileDiff, ...] = ()
    # Changed files that are left out of `files` because the clone lacks their content.
    missing: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return one_line(self.message.strip().partition("\n")[0])


class Repository:
    """Reads commits and files by any revision. An unknown revision is a `UsageError`."""

    def __init__(self, path: Path | str, home: Home | None = None) -> None:
        self.path = Path(path).expanduser().resolve()
        self.git = Git(self.path, (home or Home.find()).cache)

    def find(self, revision: str) -> str | None:
        """Return the full id of a commit, or None."""
        ask = self.git.objects if re.fullmatch(_FULL_ID, revision) else self.git.refs
        found = ask("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}")
        full = found.text.strip()
        return full if found.ok and re.fullmatch(_FULL_ID, full) else None

    def resolve(self, revision: str) -> str:
        if full := self.find(revision.strip()):
            return full
        remedy = "Give one commit, by a hash long enough to be unique, a tag or a branch"
        if self.git.cut_at():
            remedy = f"This clone is shallow and may stop short of it. {DEEPEN}"
        raise UsageError(f"`{one_line(revision)}` names no commit in {self.path}", remedy)

    def commits(self, after: str | None, until: str = "HEAD", *, merges: bool = False) -> list[str]:
        """List the ids in `after..until`, oldest first."""
        span = [self._id(until), *([f"^{self._id(after)}"] if after else [])]
        flags = ["--reverse", "--topo-order", *([] if merges else ["--no-merges"])]
        return self._must("rev-list", *flags, *span).text.split()

    def commit(self, revision: str) -> Commit:
        """Read a commit with its message and its diff."""
        (commit,) = self.headers([self.resolve(revision)])
        sides = (*commit.parents[:1], commit.id)
        patch = self.git.objects(
            "diff-tree", "--root", "--no-commit-id", "-M", *PATCH_FLAGS, *sides
        )
        if patch.ok:
            return replace(commit, files=parse_patch(patch.text))
        readable, missing = self._by_presence(sides)
        if readable:
            patch = self._must("diff-tree", "--root", "-M", *PATCH_FLAGS, *sides, "--", *readable)
        return replace(commit, files=parse_patch(patch.text) if readable else (), missing=missing)

    def headers(self, ids: Sequence[str]) -> list[Commit]:
        """Read many commits in one call, without their diffs."""
        if not ids:
            return []
        shown = self._must("log", "--no-walk=unsorted", "--stdin", _FORMAT, stdin=_lines(ids))
        return _parse_log(shown.text)

    def subjects(self, tip: str) -> list[tuple[str, str]]:
        """List the id and subject of a commit and each ancestor, newest first, without merges."""
        shown = self.git.objects("rev-list", "--no-merges", "--pretty=oneline", self._id(tip)).text
        return re.findall(rf"(?m)^({_FULL_ID}) (.*)", shown)

    def patch(self, revision: str, paths: Iterable[str] = (), context: int = 3) -> str:
        """Read a commit's diff as people read it, with context."""
        flags = ("--format=", "--no-ext-diff", "--no-textconv", "--diff-merges=first-parent", "-M")
        shown = self._must("show", *flags, f"-U{context}", self._id(revision), "--", *paths)
        return decode(shown.data)

    def lines(self, revision: str, path: str) -> list[str] | None:
        """Read a file's lines as git counts them. None if the revision has no such file."""
        full = self._id(revision)
        found = self.git.objects("cat-file", "blob", f"{full}:{path}")
        if found.ok:
            return found.text.removesuffix("\n").split("\n") if found.data else []
        if self.blob_id(full, path):
            raise SetupError(f"This clone lacks the content of {path} at {full[:12]}", FETCH_BLOBS)
        return None

    def file(self, revision: str, path: str) -> str | None:
        """Read a file's text, with plain line ends. None if the revision has no such file."""
        lines = self.lines(revision, path)
        return None if lines is None else "".join(f"{readable(line)}\n" for line in lines)

    def blob_id(self, revision: str, path: str) -> str | None:
        entry = self.git.objects("ls-tree", "-z", self._id(revision), "--", path).text
        found = re.fullmatch(rf"\d+ blob (\w+)\t{re.escape(path)}\0", entry)
        return found[1] if found else None

    def is_ancestor(self, older: str, newer: str) -> bool:
        """Tell whether `older` is `newer` or one of its ancestors."""
        return self.git.objects("merge-base", "--is-ancestor", self._id(older), self._id(newer)).ok

    def patch_ids(self, ids: Sequence[str]) -> dict[str, str]:
        """Run `git patch-id --stable`. A merge, an empty commit or missing content has no id."""
        flags = ("--stdin", "--root", "-p", "-M", "--no-ext-diff", "--no-textconv")
        patches = self.git.objects("diff-tree", *flags, stdin=_lines(ids))
        if not patches.ok:
            # One missing blob stops git, so the others are asked for one at a time.
            alone = [self.patch_ids([one]) for one in ids] if len(ids) > 1 else []
            return {commit: value for found in alone for commit, value in found.items()}
        words = self._must("patch-id", "--stable", stdin=patches.data).text.split()
        return dict(zip(words[1::2], words[::2], strict=True))

    def file_log(self, tip: str, path: str) -> tuple[list[Commit], bool]:
        """List the commits that changed a path, newest first, and say whether all were read.

        Each holds the diff of that path alone. A merge comes once for each parent.
        """
        # In two steps, since `git log -m` would give up simplifying the history.
        listed = self.git.objects("rev-list", "--topo-order", tip, "--", path)
        flags = ("--stdin", "--root", "-m", "--no-renames", *PATCH_FLAGS)
        shown = self.git.objects("diff-tree", _FORMAT, *flags, "--", path, stdin=listed.data)
        commits = [c for c in _parse_log(shown.text) if c.files and c.files[0].path == path]
        return commits, listed.ok and shown.ok

    def changes(self, ids: Sequence[str], paths: Sequence[str]) -> list[Commit]:
        """Read many commits in one call, each with its diff of these paths alone."""
        flags = ("--stdin", "--root", "-M", *PATCH_FLAGS)
        shown = self.git.objects("diff-tree", _FORMAT, *flags, "--", *paths, stdin=_lines(ids))
        return _parse_log(shown.text)

    def changed_paths(self, ids: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
        """List each commit's (status, path) pairs, without reading any file's content."""
        flags = ("--stdin", "--root", "-r", "-z", "--name-status", "--no-renames", "--always")
        words = iter(self.git.objects("diff-tree", *flags, stdin=_lines(ids)).text.split("\0"))
        changed: dict[str, list[tuple[str, str]]] = {}
        current: list[tuple[str, str]] = []
        for word in words:
            if len(word) == 1:
                current.append((word, next(words, "")))
            elif word:
                current = changed.setdefault(word, [])
        return changed

    def diff(self, old: str, new: str, paths: Iterable[str]) -> tuple[FileDiff, ...]:
        """Compare two commits, finding renames among `paths`. Empty if content is missing."""
        patch = self.git.objects("diff-tree", "-M", *PATCH_FLAGS, old, new, "--", *paths)
        return parse_patch(patch.text) if patch.ok else ()

    def former_name(self, old: str, new: str, path: str) -> str | None:
        """Find what `path` of the commit `new` is called in `old`, if git sees a rename."""
        flags = ("-r", "-z", "--name-only", "--no-renames", "--diff-filter=D")
        gone = self.git.objects("diff-tree", *flags, old, new).text.split("\0")[:-1]
        # Comparing contents is the cost, so the files with a like name or type come first.
        name, suffix = Path(path).name, Path(path).suffix
        gone.sort(key=lambda other: (Path(other).name != name, Path(other).suffix != suffix))
        if not gone:
            return None
        flags = ("-r", "-z", "--name-status", "-M40%", "--diff-filter=R")
        found = self.git.objects("diff-tree", *flags, old, new, "--", path, *gone[:400])
        return found.text.split("\0")[1] if found.ok and found.data else None

    def former_names(self, tip: str, path: str) -> list[str]:
        """List the names that a file has had. Empty for a folder."""
        if not self.blob_id(tip, path):
            return []
        flags = ("--follow", "--format=", "--name-only", "-z")
        names = self.git.objects("log", *flags, self._id(tip), "--", path).text.split("\0")
        return list(dict.fromkeys(filter(None, names)))

    def line_counts(self, revision: str) -> dict[str, int]:
        """Count the lines of each text file."""
        found = self.git.objects("grep", "-I", "-c", "-z", "-e", "", self._id(revision)).text
        return {path: int(n) for path, n in re.findall(r"[0-9a-f]+:([^\0]*)\0(\d+)\n", found)}

    def grep(self, revision: str, texts: Sequence[str]) -> list[tuple[str, int, str]]:
        """Find every (path, line number, line) that holds one of these exact texts."""
        patterns = [word for text in texts for word in ("-e", text)]
        flags = ("-I", "-F", "-n", "-z", "--no-textconv")
        found = self.git.objects("grep", *flags, *patterns, self._id(revision)).text
        hits = re.findall(r"[0-9a-f]+:([^\0]*)\0(\d+)\0(.*)\n", found)
        return [(path, int(number), line) for path, number, line in hits]

    def _id(self, revision: str) -> str:
        return revision if re.fullmatch(_FULL_ID, revision) else self.resolve(revision)

    def _by_presence(self, sides: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        flags = ("--root", "--no-commit-id", "-r", "-z", "--raw", "--no-renames")
        words = self._must("diff-tree", *flags, *sides).text.split("\0")[:-1]
        blobs = {
            path: {blob for blob in entry.split()[2:4] if blob.strip("0")}
            for entry, path in zip(words[::2], words[1::2], strict=True)
        }
        asked = _lines([blob for pair in blobs.values() for blob in pair])
        absent = re.findall(
            r"(\w+) missing", self._must("cat-file", "--batch-check", stdin=asked).text
        )
        missing = tuple(path for path, pair in blobs.items() if pair.intersection(absent))
        return tuple(path for path in blobs if path not in missing), missing

    def _must(self, *words: str, stdin: bytes = b"") -> Output:
        output = self.git.objects(*words, stdin=stdin)
        if not output.ok:
            raise SetupError(f"git cannot read all of {self.path}: {output.error}", FETCH_BLOBS)
        return output


def readable(line: str) -> str:
    """Decode a line of a file, in whatever encoding it was saved, for display."""
    if line.isascii():
        return line.rstrip("\r")
    return decode(line.rstrip("\r").encode(errors="surrogateescape")).replace("\n", " ")


def _lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()


def _parse_log(text: str) -> list[Commit]:
    # A text file may hold a NUL far from its start, but never before a commit's id and a NUL.
    _, *parts = re.split(rf"\0({_FULL_ID})\0(?=[0-9a-f ]*\0[^\0]*\0-?\d*\0)", text)
    commits = []
    for full, rest in zip(parts[::2], parts[1::2], strict=True):
        parents, author, time, message, patch = [*rest.split("\0", 4), ""][:5]
        if not message.isascii():
            message = decode(message.encode(errors="surrogateescape"))
        header = (full, tuple(parents.split()), readable(author), int(time or 0), message)
        commits.append(Commit(*header, parse_patch(patch)))
    return commits
