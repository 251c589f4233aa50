"""Stores trees as git objects, in a git directory that no solver can reach.

The store reads the project's objects, and copies those that its trees need. It converts nothing:
a blob holds a file's very bytes, whatever the project's attributes say.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from arena.core.errors import SetupError
from arena.formats.encoding import decode
from arena.system.files import write_whole
from arena.workspace.git import GitError, alternates, git, join, lines, split
from arena.workspace.objects import Keeper
from arena.workspace.project import Project

RAW_ATTRIBUTES = b"* -text -filter -ident -working-tree-encoding !diff !merge\n"
FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
# The gate and the reviewers hold a change's files in memory.
MAX_CHANGE_FILES, MAX_CHANGE_BYTES = 10_000, 50_000_000
_KEPT_BLOBS, _KEPT_BLOB_BYTES = 64, 100_000
_DAMAGE = re.compile(
    r"not a git repository|bad config|is corrupt|object file .* is empty|unable to unpack"
    r"|inflate: |bad object|bad tree|not a tree object|unable to read tree|packfile"
)

_FIXED_AUTHOR = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Arena"), ("EMAIL", "arena@localhost"), ("DATE", "@1 +0000"))
}


@dataclass(frozen=True)
class Entry:
    mode: str
    id: str


@dataclass(frozen=True)
class Change:
    """Describes one changed path. `old` is None for a new file, and `new` for a removed one."""

    path: str
    old: Entry | None
    new: Entry | None


class TreeListing(Mapping[str, Entry]):
    """Maps paths to entries from `git ls-tree -r -z`, parsing each only when it is used."""

    def __init__(self, output: bytes) -> None:
        rows = (line.partition("\t") for line in split(output))
        self._rows = {path: about for about, _, path in rows}

    def __getitem__(self, path: str) -> Entry:
        mode, _, name = self._rows[path].split()
        return Entry(mode, name)

    def __contains__(self, path: object) -> bool:
        return path in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def submodules(self) -> list[str]:
        return [path for path, about in self._rows.items() if about.startswith(SUBMODULE)]

    @cached_property
    def has_bytecode(self) -> bool:
        return any(path.endswith(".pyc") for path in self._rows)

    @cached_property
    def folders(self) -> set[str]:
        """Collect every folder that holds a file at any depth, except the top one."""
        found: set[str] = set()
        level = set(self._rows)
        while level := {path.rpartition("/")[0] for path in level} - found - {""}:
            found |= level
        return found


def lay_git_dir(path: Path, object_format: str) -> None:
    """Create what `git init` makes, without its templates, its hooks or a process."""
    for folder in ("objects/info", "refs/heads", "info"):
        (path / folder).mkdir(parents=True, exist_ok=True)
    config = "[core]\nrepositoryformatversion = 0\nquotepath = false\n[gc]\nauto = 0\n"
    if object_format != "sha1":
        config += (
            f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {object_format}\n"
        )
    write_whole(path / "config", config.encode())
    write_whole(path / "info/attributes", RAW_ATTRIBUTES)
    write_whole(path / "HEAD", b"ref: refs/heads/main\n")


class Store:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.path = project.state / "store.git"
        if not (self.path / "HEAD").exists():
            project.prepare_state()
            lay_git_dir(self.path, project.object_format)
        self.keep = Keeper(project, self.path, self.git).keep
        # Trees never change, so their listings can be kept.
        self.files = lru_cache(maxsize=4)(self._files)
        self.changes = lru_cache(maxsize=32)(self._changes)
        self.weights = lru_cache(maxsize=32)(self._weights)
        self.commit = lru_cache(maxsize=32)(self._commit)
        self._small_blobs: dict[str, bytes] = {}

    @cached_property
    def object_dirs(self) -> list[Path]:
        """List the store's own, the project's, and any that a shared clone borrows in turn."""
        common = self.project.common_dir
        found = [common / "objects"] if common else []
        for folder in found:
            if (file := folder / "info/alternates").is_file():
                named = (folder / line for line in os.fsdecode(file.read_bytes()).splitlines())
                found += [p for p in map(Path.resolve, named) if p.is_dir() and p not in found]
        return [self.path / "objects", *found]

    def git(
        self,
        *words: str,
        stdin: bytes = b"",
        work: Path | None = None,
        index: Path | None = None,
        allow: tuple[int, ...] = (0,),
        borrow: bool = True,
    ) -> bytes:
        borrowed = self.object_dirs[1:] if borrow else []
        env = {
            "GIT_DIR": str(self.path),
            "GIT_WORK_TREE": str(work or self.path),
            "GIT_INDEX_FILE": str(index or self.path / "no-index"),
            # A solver can write the user's global configuration.
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "0",
            "GIT_CONFIG_PARAMETERS": "",
            "XDG_CONFIG_HOME": os.devnull,
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": alternates(borrowed),
            **_FIXED_AUTHOR,
        }
        try:
            return git(*words, cwd=work or self.path, env=env, stdin=stdin, allow=allow)
        except GitError as error:
            if not _DAMAGE.search(error.cause):
                raise
            raise self._damaged(error.cause) from None

    def examine(self) -> None:
        """Raise `GitError` if an object or the settings are damaged."""
        listing = self.git("cat-file", "--batch-all-objects", "--batch-check", borrow=False)
        if b" missing" in listing:
            raise self._damaged("an object cannot be read")

    def _damaged(self, how: str) -> GitError:
        return GitError(
            f"Arena's store of trees, {self.path}, is damaged or incomplete ({how})",
            "Remove that folder, and Arena makes a new one. Each earlier run's change.patch "
            "still applies with `git apply`. If this comes back, run `git fsck`",
        )

    @cached_property
    def empty(self) -> str:
        return self.git("mktree").decode().strip()

    def has(self, name: str) -> bool:
        return b"missing" not in self.git("cat-file", "--batch-check", stdin=lines([name]))

    def _files(self, tree: str) -> TreeListing:
        return TreeListing(self.git("ls-tree", "-r", "-z", tree))

    def _changes(self, old: str, new: str) -> tuple[Change, ...]:
        fields = split(self.git("diff-tree", "-r", "-z", "--no-renames", old, new))
        changes = []
        for about, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, status = about[1:].split()
            before = None if status == "A" else Entry(old_mode, old_id)
            after = None if status == "D" else Entry(new_mode, new_id)
            changes.append(Change(path, before, after))
        return tuple(changes)

    def _weights(self, old: str, new: str) -> Mapping[str, int]:
        """Measure each changed file in bytes, before or after, whichever is more."""
        sides = [(c.path, e.id) for c in self.changes(old, new) for e in (c.old, c.new) if e]
        weights: dict[str, int] = {}
        for (path, _), size in zip(sides, self.sizes(name for _, name in sides), strict=True):
            weights[path] = max(size, weights.get(path, 0))
        return weights

    def is_too_large(self, old: str, new: str) -> bool:
        weights = self.weights(old, new)
        return len(weights) > MAX_CHANGE_FILES or sum(weights.values()) > MAX_CHANGE_BYTES

    def sizes(self, ids: Iterable[str]) -> list[int]:
        """Return each object's size, or 0 for one that is absent, such as a submodule's commit."""
        asked = lines(ids)
        words = ("cat-file", "--buffer", "--batch-check=%(objectsize)")
        sizes = self.git(*words, stdin=asked).splitlines() if asked else []
        return [int(size) if size.isdigit() else 0 for size in sizes]

    def read(self, tree: str, path: str) -> bytes | None:
        return self.read_many(tree, [path]).get(path)

    def text(self, tree: str, path: str) -> str:
        """Read a file as text with plain line ends. One that the tree lacks is empty."""
        return decode(self.read(tree, path) or b"")

    def read_many(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Read the files among `paths` that the tree holds, with one process."""
        listing = self.files(tree)
        wanted = [p for p in paths if p in listing and listing[p].mode != SUBMODULE]
        return dict(zip(wanted, self.blobs([listing[p].id for p in wanted]), strict=True))

    def blobs(self, ids: list[str]) -> Iterator[bytes]:
        """Read blobs by id. A few small ones are kept, since each guard reads the changed files."""
        kept = self._small_blobs.copy()
        fetched = self._fetch([name for name in ids if name not in kept])
        for name in ids:
            data = kept[name] if name in kept else next(fetched)
            if len(data) <= _KEPT_BLOB_BYTES:
                if len(self._small_blobs) >= _KEPT_BLOBS:
                    self._small_blobs.clear()
                self._small_blobs[name] = data
            yield data

    def _fetch(self, ids: list[str]) -> Iterator[bytes]:
        asked = lines(ids)
        output, at = self.git("cat-file", "--batch", stdin=asked) if ids else b"", 0
        for name in ids:
            start = output.index(b"\n", at) + 1
            if output[at:start].endswith(b" missing\n"):
                raise SetupError(
                    f"The repository lacks the file that git names {name[:12]}",
                    "Fetch it, if this is a partial clone, and run the task again",
                )
            end = start + int(output[at:start].split()[2])
            yield output[start:end]
            at = end + 1

    def mentioning(self, tree: str, *words: str) -> list[str]:
        """List the text files that hold any of these words."""
        plain = {word for word in words if re.fullmatch(r"\w+", word, re.ASCII)}
        others = (re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", w) for w in words if w not in plain)
        # Git reads each file once for each pattern, so plain names share one.
        patterns = filter(None, ("|".join(sorted(plain)), *others))
        asked = [part for pattern in patterns for part in ("-e", pattern)]
        found = self.git("grep", "-lzIEw", *asked, tree, allow=(0, 1)) if asked else b""
        return [name.removeprefix(f"{tree}:") for name in split(found)]

    def patch(self, old: str, new: str) -> bytes:
        """Return a patch for `git apply`, binary files included."""
        return self.git("diff-tree", "-r", "-p", "--binary", "--full-index", old, new)

    def blob(self, data: bytes) -> str:
        return self.git("hash-object", "-w", "--stdin", stdin=data).decode().strip()

    def compose(self, tree: str, edits: Mapping[str, bytes | Entry | None]) -> str:
        """Return `tree` with some files replaced, added or (None) removed."""
        if not edits:
            return tree
        rows = []
        for path, content in sorted(edits.items(), key=lambda edit: edit[1] is not None):
            if isinstance(content, bytes):
                old = self.files(tree).get(path)
                mode = EXECUTABLE if old and old.mode == EXECUTABLE else FILE
                content = Entry(mode, self.blob(content))
            entry = content or Entry("0", "0" * len(tree))
            rows.append(f"{entry.mode} {entry.id}\t{path}")
        with self.scratch() as folder:
            index = folder / "index"
            self.git("read-tree", tree, index=index)
            self.git("update-index", "-z", "--index-info", stdin=join(rows), index=index)
            return self.write_tree(index)

    def write_tree(self, index: Path) -> str:
        return self.keep(self.git("write-tree", "--missing-ok", index=index).decode().strip())

    def _commit(self, tree: str, parent: str | None = None) -> str:
        """Commit a tree. The same tree and parent always give the same commit."""
        parents = ("-p", parent) if parent else ()
        return self.git("commit-tree", tree, *parents, "-m", "Snapshot").decode().strip()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.path, prefix="scratch-") as folder:
            yield Path(folder)
