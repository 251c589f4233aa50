"""Locates the user's project. Nothing here writes outside `.arena/`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from arena.core.errors import UsageError
from arena.system.files import write_whole
from arena.workspace.git import GitError, git, split

STATE = ".arena"
SHARED = (f"{STATE}/roles/", f"{STATE}/lessons/")
_IGNORE = b"# Only roles and lessons are for the team to commit.\n/*\n!/roles/\n!/lessons/\n"


@dataclass(frozen=True)
class Project:
    root: Path
    # Where the user stands, relative to the root; checks run there.
    folder: str = ""
    # None in a folder that is no repository.
    git_dir: Path | None = None
    common_dir: Path | None = None
    object_format: str = "sha1"

    @classmethod
    def find(cls, start: Path) -> Self:
        here = start.resolve()
        if not here.is_dir():
            raise UsageError(f"{start} is not a folder", "Name the project's folder")
        try:
            top, own, common, hashes = _locate(here)
        except GitError as error:
            if "not a git repository" not in error.cause:
                raise UsageError(
                    error.cause, "Run Arena in a working tree that git reads"
                ) from None
            return cls(here)
        root = Path(top)
        if here == root:
            return cls(root, "", Path(own), (here / common).resolve(), hashes)
        folder = here.relative_to(root).as_posix()
        # A folder that the repository above ignores is a project of its own.
        if git("check-ignore", "--", f"./{folder}", cwd=root, allow=(0, 1)):
            return cls(here)
        return cls(root, folder, Path(own), (here / common).resolve(), hashes)

    @property
    def state(self) -> Path:
        return self.root / STATE

    def run_folder(self, run: str) -> Path:
        return self.state / "runs" / run

    def git(self, *words: str, stdin: bytes = b"", allow: tuple[int, ...] = (0,)) -> bytes:
        """Run a command in the user's own repository."""
        return git(*words, cwd=self.root, stdin=stdin, allow=allow)

    def revision(self, name: str, kind: str = "commit") -> str | None:
        if self.git_dir is None:
            return None
        words = ("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{{kind}}}")
        return self.git(*words, allow=(0, 1, 128)).decode().strip() or None

    def read(self, path: str) -> bytes | None:
        file = self.root / path
        return file.read_bytes() if file.is_file() else None

    def refuse_foreign_state(self) -> None:
        """Refuse a journal or cache that came with a clone, since it could vouch for anything."""
        if self.state.is_symlink():
            raise UsageError(f"{STATE} is a symbolic link", "Remove it")
        if self.git_dir is None or not self.state.exists():
            return
        for path in split(self.git("ls-files", "-z", "--", STATE)):
            if not path.startswith(SHARED) and path != f"{STATE}/.gitignore":
                raise UsageError(
                    f"{path} is committed, and Arena trusts only state that it made here",
                    f"Remove it with `git rm -r`; only {' and '.join(SHARED)} belong in git",
                )

    def prepare_state(self) -> None:
        self.refuse_foreign_state()
        if not (self.state / ".gitignore").exists():
            write_whole(self.state / ".gitignore", _IGNORE)


def _locate(here: Path) -> list[str]:
    asked = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format")
    answers = os.fsdecode(git("rev-parse", *asked, cwd=here))[:-1].split("\n")
    if len(answers) == len(asked):
        return answers
    # A path holds a newline, and this command has no `-z`.
    return [os.fsdecode(git("rev-parse", one, cwd=here))[:-1] for one in asked]
