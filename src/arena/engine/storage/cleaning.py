"""Frees the space that can be had without losing a record, a receipt or a patch."""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

from arena.core.errors import UsageError
from arena.engine.storage.run_store import RECEIPT, WHITEBOARD, RunStore
from arena.journal.views.summary import Summary
from arena.system.files import remove
from arena.workspace.pool import Pool
from arena.workspace.store import Store

# No step that uses a scratch folder lasts this long, so an older one was left by a kill.
_STALE_SECONDS = 3600


@dataclass(frozen=True)
class Cleaned:
    freed_bytes: int
    # Those that lost their logs and screenshots.
    runs: tuple[str, ...]


def clean(run_store: RunStore, keep: int) -> Cleaned:
    """Spare the newest `keep` runs, and every run that can still go on."""
    project = run_store.project
    if not project.state.is_dir():
        return Cleaned(0, ())
    pool = Pool(run_store.home, project.root)
    before = _size(project.state) + _size(pool.folder)
    old = (one.run for one in run_store.journal.summaries()[keep:] if _is_over(one))
    runs = tuple(run for run in old if _strip(run_store, run))
    pool.clear()
    remove(project.state / "cache" / "baselines")
    if (project.state / "store.git").exists():
        _compact(Store(project))
    return Cleaned(max(0, before - _size(project.state) - _size(pool.folder)), runs)


def _is_over(summary: Summary) -> bool:
    is_paused = summary.reason in ("needs_user", "budget")
    return summary.status not in ("unfinished", "error") and not is_paused


def _strip(run_store: RunStore, run: str) -> bool:
    """The patch goes too: `show` writes it again from the store."""
    folder = run_store.project.run_folder(run)
    with contextlib.suppress(UsageError), run_store.owning(run):
        spare = [
            path for path in folder.iterdir() if path.name not in (RECEIPT, WHITEBOARD, "lock")
        ]
        for path in spare:
            remove(path)
        return bool(spare)
    return False


def _compact(store: Store) -> None:
    """Pack every object. None is dropped: a journal elsewhere may name it."""
    for folder in store.path.glob("scratch-*"):
        with contextlib.suppress(FileNotFoundError):
            if folder.stat().st_mtime < time.time() - _STALE_SECONDS:
                remove(folder)
    packs = store.path / "objects/pack"
    packs.mkdir(exist_ok=True)
    old = {index.stem for index in packs.glob("pack-*.idx")}
    asked = ("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    if names := store.git(*asked, borrow=False):
        made = store.git("pack-objects", "-q", "objects/pack/pack", stdin=names, borrow=False)
        for stem in old - {f"pack-{name}" for name in made.decode().split()}:
            for file in sorted(packs.glob(f"{stem}.*")):
                file.unlink(missing_ok=True)
        store.git("prune-packed", "-q", borrow=False)


def _size(folder: Path) -> int:
    total = 0
    for parent, _, files in os.walk(folder):
        for name in files:
            with contextlib.suppress(OSError):
                total += os.lstat(f"{parent}/{name}").st_blocks * 512
    return total
