"""Trees as git objects, in a git directory that no solver can reach.

The store borrows the project's objects and adds its own. It converts nothing: a blob holds a
file's very bytes, whatever the project's attributes say.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from arena.workspace.git import git, join, split, write_whole
from arena.workspace.project import Project

RAW_ATTRIBUTES = b"* -text -filter -ident -working-tree-encoding !diff !merge\n"
FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"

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
    """`old` is None for a new file and `new` for a removed one. A rename is one of each."""

    path: str
    old: Entry | None
    new: Entry | None


def lay_git_dir(path: Path, object_format: str) -> None:
    """What `git init` makes, without its templates, its hooks or a process."""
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
        # Trees never change, so their listings can be kept.
        self.files = lru_cache(maxsize=4)(self._files)
        self.changes = lru_cache(maxsize=32)(self._changes)
        self.commit = lru_cache(maxsize=32)(self._commit)

    @property
    def object_dirs(self) -> list[Path]:
        common = self.project.common_dir
        return [self.path / "objects", *([common / "objects"] if common else [])]

    def git(
        self,
        *words: str,
        stdin: bytes = b"",
        work: Path | None = None,
        index: Path | None = None,
        allow: tuple[int, ...] = (0,),
    ) -> bytes:
        env = {
            "GIT_DIR": str(self.path),
            "GIT_WORK_TREE": str(work or self.path),
            "GIT_INDEX_FILE": str(index or self.path / "no-index"),
            # A solver can write the user's global configuration.
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "XDG_CONFIG_HOME": os.devnull,
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(map(_quoted, self.object_dirs[1:])),
            **_FIXED_AUTHOR,
        }
        return git(*words, cwd=work or self.path, env=env, stdin=stdin, allow=allow)

    @cached_property
    def empty(self) -> str:
        return self.git("mktree").decode().strip()

    def has(self, name: str) -> bool:
        return b"missing" not in self.git("cat-file", "--batch-check", stdin=f"{name}\n".encode())

    def _files(self, tree: str) -> Mapping[str, Entry]:
        listing = {}
        for line in split(self.git("ls-tree", "-r", "-z", tree)):
            about, _, path = line.partition("\t")
            mode, _, name = about.split()
            listing[path] = Entry(mode, name)
        return listing

    def _changes(self, old: str, new: str) -> tuple[Change, ...]:
        fields = split(self.git("diff-tree", "-r", "-z", "--no-renames", old, new))
        changes = []
        for about, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, status = about[1:].split()
            before = None if status == "A" else Entry(old_mode, old_id)
            after = None if status == "D" else Entry(new_mode, new_id)
            changes.append(Change(path, before, after))
        return tuple(changes)

    def read(self, tree: str, path: str) -> bytes | None:
        return self.read_many(tree, [path]).get(path)

    def read_many(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        """The files among `paths` that the tree holds, read by one process."""
        listing = self.files(tree)
        wanted = [p for p in paths if p in listing and listing[p].mode != SUBMODULE]
        return dict(zip(wanted, self.blobs([listing[p].id for p in wanted]), strict=True))

    def blobs(self, ids: list[str]) -> Iterator[bytes]:
        asked = "".join(f"{name}\n" for name in ids).encode()
        output, at = self.git("cat-file", "--batch", stdin=asked) if ids else b"", 0
        for _ in ids:
            start = output.index(b"\n", at) + 1
            end = start + int(output[at:start].split()[2])
            yield output[start:end]
            at = end + 1

    def mentioning(self, tree: str, *words: str) -> list[str]:
        """The text files that hold any of these words."""
        asked = [part for word in words for part in ("-e", word)]
        found = self.git("grep", "-lzIFw", *asked, tree, allow=(0, 1)) if words else b""
        return [name.removeprefix(f"{tree}:") for name in split(found)]

    def patch(self, old: str, new: str) -> bytes:
        """What `git apply` needs, binary files included."""
        return self.git("diff-tree", "-r", "-p", "--binary", "--full-index", old, new)

    def diff(self, old: str, new: str, *paths: str, context: int = 3) -> str:
        """The change as a reader wants it."""
        words = ("diff-tree", "-r", "-p", "-M", f"-U{context}", old, new, "--", *paths)
        return self.git(*words).decode(errors="replace")

    def blob(self, data: bytes) -> str:
        return self.git("hash-object", "-w", "--stdin", stdin=data).decode().strip()

    def compose(self, tree: str, edits: Mapping[str, bytes | Entry | None]) -> str:
        """`tree` with some files replaced, added or (None) removed."""
        if not edits:
            return tree
        lines = []
        for path, content in sorted(edits.items(), key=lambda edit: edit[1] is not None):
            if isinstance(content, bytes):
                old = self.files(tree).get(path)
                mode = EXECUTABLE if old and old.mode == EXECUTABLE else FILE
                content = Entry(mode, self.blob(content))
            entry = content or Entry("0", "0" * len(tree))
            lines.append(f"{entry.mode} {entry.id}\t{path}")
        with self.scratch() as folder:
            index = folder / "index"
            self.git("read-tree", tree, index=index)
            self.git("update-index", "-z", "--index-info", stdin=join(lines), index=index)
            return self.write_tree(index)

    def write_tree(self, index: Path) -> str:
        return self.git("write-tree", "--missing-ok", index=index).decode().strip()

    def _commit(self, tree: str, parent: str | None = None) -> str:
        """The same tree and parent always give the same commit."""
        parents = ("-p", parent) if parent else ()
        return self.git("commit-tree", tree, *parents, "-m", "Snapshot").decode().strip()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.path, prefix="scratch-") as folder:
            yield Path(folder)


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'
