"""Gives an agent's throwaway repository the history that it may see."""

import os
import shutil
from pathlib import Path

from arena.core.errors import SetupError
from arena.trace.model.brief import fix_message
from arena.trace.model.tools import visible_tips
from arena.trace.records import Trace
from arena.trace.repository import FETCH_BLOBS, Repository


def lend_history(repo: Repository, found: Trace, git_dir: Path) -> None:
    """Borrow all the objects, or for a blind trace copy those from before the fix."""
    common = repo.git.common
    if (common / "shallow").exists():
        shutil.copy(common / "shallow", git_dir / "shallow")
    if not found.blind:
        (git_dir / "objects/info/alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
        return
    tips = visible_tips(repo, found)
    listed = repo.git.objects("rev-list", "--objects", "--missing=allow-any", *tips)
    ids = {line[: len(found.fix)] for line in listed.text.split("\n")}
    grafts = "".join(f"{new}\n" for old, new in repo.git.replacements.items() if old in ids)
    # Deltas against objects that are left out are stored whole, which is quicker than new ones.
    words = ("pack-objects", "-q", "--window=0", "--compression=1", "--stdout")
    packed = repo.git.objects(*words, stdin=listed.data + grafts.encode())
    pack = git_dir / "objects/pack/pack-past.pack"
    pack.parent.mkdir()
    pack.write_bytes(packed.data)
    for done in (listed, packed, repo.git.objects("index-pack", str(pack))):
        if not done.ok:
            raise SetupError(f"git cannot copy the history: {done.error}", FETCH_BLOBS)


def point_at_parent(repo: Repository, found: Trace, checkout: Path) -> None:
    refs = checkout / ".git/refs"
    (refs / "heads/main").write_text(f"{found.parent}\n")
    (refs / "replace").mkdir()
    for old, new in repo.git.replacements.items():
        if not found.blind or repo.is_ancestor(old, found.parent):
            (refs / "replace" / old).write_text(f"{new}\n")
    if (grafts := repo.git.common / "info/grafts").exists():
        shutil.copy(grafts, checkout / ".git/info/grafts")
    text = f"{fix_message(repo, found)}\n\n{repo.patch(found.fix)}"
    (checkout / "fix.diff").write_text(text, encoding="utf-8", errors="replace")
