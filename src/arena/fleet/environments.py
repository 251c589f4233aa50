"""Lays out the folder that stands for the user's project on a worker."""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from arena.engine.storage.bundles import TreeTransfer
from arena.fleet.activity import Assignment, WorkerContext
from arena.journal.database import Database
from arena.settings import Settings
from arena.system.files import remove
from arena.system.locks import locked, try_lock
from arena.workspace.project import STATE, Project
from arena.workspace.setup.inputs import files_named
from arena.workspace.snapshot import snapshot
from arena.workspace.store import Entry, Store

_KEPT = 4


def store_of(folder: Path, some_id: str, borrowed: Path | None = None) -> Store:
    """Open a store outside any repository. The length of `some_id` gives the hash algorithm."""
    hashes = "sha256" if len(some_id) == 64 else "sha1"
    return Store(Project(folder, common_dir=borrowed, object_format=hashes))


@contextlib.contextmanager
def environment(
    context: WorkerContext,
    assignment: Assignment,
    database: Database,
    base: str,
    settings: Settings,
) -> Iterator[Project]:
    """Yield the project's folder, which runs share, and with it what `setup` built."""
    folder = context.folder / assignment.order.journal
    with context.alone(str(folder), assignment):
        shared = store_of(folder / "objects", base)
        TreeTransfer(database, shared).fetch(base)
    root = folder / cache_key(shared.files(base), settings)
    project = Project(root, "", None, shared.path, shared.project.object_format)
    ready = root.with_suffix(".ready")
    with locked(root.with_suffix(".lock"), shared=True):
        with context.alone(str(root), assignment):
            if not ready.exists():
                _prune(folder)
                _build(shared, project, base)
            ready.touch()
        yield project


def cache_key(files: Mapping[str, Entry], settings: Settings) -> str:
    """Hash each file that an agent's command names, since those are looked for in this folder."""
    commands = (settings.solver_cmd, settings.reviewer_cmd, settings.tester_cmd)
    named = files_named(" ".join(filter(None, commands)))
    inputs = [(path, files[path]) for path in sorted(named) if path in files]
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()[:16]


def _build(shared: Store, project: Project, base: str) -> None:
    root = project.root
    remove(root)
    root.mkdir()
    with shared.scratch() as scratch:
        shared.git("read-tree", "--reset", "-u", base, work=root, index=scratch / "index")
    # Git obeys what it finds in these, and the tree is not trusted with that.
    for name in (STATE, ".git"):
        remove(root / name)
    # This also writes down what is litter, which keeps it out of candidates.
    snapshot(Store(project))


def _prune(folder: Path) -> None:
    """Free the environments that were used longest ago, unless a run is in one."""
    with contextlib.suppress(FileNotFoundError):
        for ready in sorted(folder.glob("*.ready"), key=os.path.getmtime)[:-_KEPT]:
            with try_lock(ready.with_suffix(".lock")) as is_free:
                if is_free:
                    ready.unlink()
                    remove(ready.with_suffix(""))
