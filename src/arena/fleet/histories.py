"""Transfers a contest's repository to the workers: its commits as bundles, and its tags."""

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from arena.core.errors import UsageError
from arena.fleet.environments import store_of
from arena.journal import blobs
from arena.journal.database import Database
from arena.system.files import write_whole
from arena.trace.repository import DEEPEN, FETCH_BLOBS, Repository
from arena.workspace.git import GitError
from arena.workspace.store import Store

_TIP = "refs/heads/main"


@dataclass(frozen=True)
class History:
    """Lists a repository's refs and bundles. Each bundle holds only what earlier ones lack."""

    bundles: tuple[str, ...] = ()
    refs: dict[str, str] = field(default_factory=dict)


def send(database: Database, repo: Repository, tips: list[str], before: History) -> History:
    """Upload what `before` lacks, only reading the repository. The first of `tips` becomes HEAD."""
    if repo.git.cut_at():
        raise UsageError("A shallow clone cannot be sent to the fleet", DEEPEN)
    wanted = ("--format=%(refname) %(objectname)", "refs/tags", "refs/heads", "refs/remotes")
    named = dict(
        line.split(" ") for line in repo.git.refs("for-each-ref", *wanted).text.splitlines()
    )
    refs = {name: id for name, id in named.items() if name.startswith("refs/tags/")}
    others = sorted({*tips, *named.values()} - {*refs.values()})
    refs |= {f"refs/heads/{id}": id for id in others} | {_TIP: tips[0]}
    with tempfile.TemporaryDirectory() as folder:
        store = store_of(Path(folder), tips[0], repo.git.common)
        _name(store, refs)
        span = ("--ignore-missing", "--all", "--stdin")
        known = "".join(f"^{id}\n" for id in before.refs.values()).encode()
        try:
            if not store.git("rev-list", "--objects", "-n1", *span, stdin=known):
                return History(before.bundles, refs)
            store.git("bundle", "create", "-q", f"{folder}/bundle", *span, stdin=known)
        except GitError as error:
            raise UsageError(f"This clone cannot be sent ({error.cause})", FETCH_BLOBS) from None
        return History((*before.bundles, blobs.put(database, Path(folder, "bundle"))), refs)


def fetch(database: Database, history: History, folder: Path) -> Path:
    """Bring a bare repository under `folder` up to `history`, and return its path."""
    store = store_of(folder, history.refs[_TIP])
    for blob in history.bundles:
        if not (taken := folder / "taken" / blob).exists():
            with store.scratch() as scratch:
                blobs.get(database, blob, scratch / "bundle")
                store.git("bundle", "unbundle", str(scratch / "bundle"))
            write_whole(taken, b"")
    _name(store, history.refs)
    return store.path


def _name(store: Store, refs: dict[str, str]) -> None:
    lines = "".join(f"{id} {name}\n" for name, id in sorted(refs.items()))
    write_whole(store.path / "packed-refs", os.fsencode(lines))
