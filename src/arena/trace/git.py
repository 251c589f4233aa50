"""Runs git so that it neither writes to the repository studied nor obeys its configuration.

Objects are read through a side repository of Arena's own, which borrows them as an alternate.
It has no remote, hook, filter or diff driver, and it holds the commit-graph.
"""

import atexit
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from arena.core.errors import SetupError, UsageError
from arena.core.text import one_line
from arena.system.git import run_git

_TIME_LIMIT = 300
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}
_SIDE_CONFIG = """[core]
    repositoryformatversion = {version}
    bare = true
    quotePath = false
    attributesFile = /dev/null
[advice]
    graftFileDeprecated = false
[log]
    mailmap = false
{extension}"""


@dataclass(frozen=True)
class Output:
    ok: bool
    data: bytes
    error: str

    @property
    def text(self) -> str:
        """Decode the output, keeping bytes that are not UTF-8 so that a path can go back to git."""
        return self.data.decode(errors="surrogateescape")


class Git:
    def __init__(self, path: Path, cache: Path) -> None:
        self.path = path
        self.common, self.algorithm = self._discover()
        self.replacements = self._replacements()
        self._side = _side_repository(self.common, self.algorithm, self.replacements, cache)
        self._shallow = self.common / "shallow"

    @property
    def folders(self) -> tuple[Path, ...]:
        """List where the repository is kept: its git directory and all its working trees."""
        listed = self.refs("worktree", "list", "--porcelain").text.split("\n")
        trees = [
            Path(row.removeprefix("worktree ")) for row in listed if row.startswith("worktree ")
        ]
        return (self.path, self.common, *trees)

    def refs(self, *words: str) -> Output:
        """Ask the repository itself, which alone knows its names. Never ask it for content."""
        return _run(["-C", str(self.path), *words], {}, b"")

    def objects(self, *words: str, stdin: bytes = b"") -> Output:
        settings = {
            "GIT_DIR": str(self._side),
            "GIT_SHALLOW_FILE": str(self._shallow),
            "GIT_GRAFT_FILE": str(self.common / "info" / "grafts"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
        }
        return _run(["-C", str(self._side), *words], settings, stdin)

    def cut_at(self) -> frozenset[str]:
        """List the commits at which a shallow clone's history stops."""
        exists = self._shallow.exists()
        return frozenset(self._shallow.read_text().split() if exists else ())

    def index(self, tip: str) -> None:
        """Grow the commit-graph: bare on first use, with changed paths once the user returns.

        The paths take several times longer to index than one trace gains from them.
        """
        used, complete = self._side / "used", self._side / "indexed"
        try:
            if self.cut_at() or (complete.exists() and complete.read_text() == tip):
                return
            if not used.exists():
                flags = ["--split"]
            else:
                flags = ["--changed-paths", "--split" if complete.exists() else "--split=replace"]
            # This fails while another process holds the lock. The graph only saves time.
            done = self.objects(
                "commit-graph", "write", "--stdin-commits", *flags, stdin=tip.encode()
            )
            if done.ok:
                (complete if used.exists() else used).write_text(tip)
        except OSError:
            return

    def _replacements(self) -> dict[str, str]:
        """Read what `git replace` has put in place of objects, as when it joins two histories."""
        listed = self.refs(
            "for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/replace"
        )
        return dict(re.findall(r"(?m)^([0-9a-f]{40,64}) ([0-9a-f]+)$", listed.text))

    def _discover(self) -> tuple[Path, str]:
        if not self.path.is_dir():
            raise UsageError(f"{self.path} is not a folder", "Give --repo a git repository")
        found = self.refs("rev-parse", "--show-object-format", "--git-common-dir")
        if "dubious ownership" in found.error:
            raise UsageError(
                f"{self.path} belongs to another user, so git refuses it",
                "If you trust it, add it to git's safe.directory",
            )
        if not found.ok:
            raise UsageError(
                f"{self.path} is not a git repository that can be read ({found.error})",
                "Run this inside one, or give --repo",
            )
        algorithm, common = found.text.removesuffix("\n").split("\n", 1)
        return (self.path / common).resolve(), algorithm


def _run(words: list[str], settings: dict[str, str], stdin: bytes) -> Output:
    def inherit(name: str) -> bool:
        # Only the repository itself needs the user's configuration, for safe.directory.
        return name.startswith("GIT_CONFIG_") and not settings

    env = _OFFLINE | settings
    try:
        done = run_git(*words, env=env, inherit=inherit, stdin=stdin, timeout=_TIME_LIMIT)
    except subprocess.TimeoutExpired:
        raise SetupError(
            f"git took more than {_TIME_LIMIT} s to read the history",
            "Try a clone with less history, or a less busy machine",
        ) from None
    except ValueError:
        return Output(False, b"", "a name holds a character that git cannot take")
    return Output(done.returncode == 0, done.stdout, one_line(done.stderr.decode(errors="replace")))


def _side_repository(common: Path, algorithm: str, replaced: dict[str, str], cache: Path) -> Path:
    # The inode keeps a new clone at an old path from inheriting the graph of other commits.
    identity = b"%s %d %s" % (bytes(common), (common / "objects").stat().st_ino, algorithm.encode())
    refs = "".join(f"{new} refs/replace/{old}\n" for old, new in replaced.items())
    side = cache / "history" / hashlib.sha256(identity + refs.encode()).hexdigest()[:24]
    if side.is_dir():
        return side
    try:
        side.parent.mkdir(parents=True, exist_ok=True)
        draft = _create(common, algorithm, refs, side.parent)
    except OSError:
        draft = _create(common, algorithm, refs, None)
        atexit.register(shutil.rmtree, draft, ignore_errors=True)
        return draft
    try:
        draft.rename(side)
    except OSError:  # Another process was first.
        shutil.rmtree(draft)
    return side


def _create(common: Path, algorithm: str, refs: str, parent: Path | None) -> Path:
    side = Path(tempfile.mkdtemp(prefix="side-", dir=parent))
    (side / "refs").mkdir()
    (side / "objects" / "info").mkdir(parents=True)
    (side / "objects" / "info" / "alternates").write_bytes(bytes(common / "objects") + b"\n")
    (side / "packed-refs").write_text(refs)
    (side / "HEAD").write_text("ref: refs/heads/none\n")
    extension = "" if algorithm == "sha1" else f"[extensions]\n    objectFormat = {algorithm}\n"
    config = _SIDE_CONFIG.format(version=int(bool(extension)), extension=extension)
    (side / "config").write_text(config)
    return side
