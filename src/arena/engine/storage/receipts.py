"""Checks a receipt against a tree, with no journal and no network."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from arena.core.errors import UsageError
from arena.journal import receipt
from arena.journal.keys import Keys
from arena.settings import Home
from arena.workspace.project import Project
from arena.workspace.snapshot import snapshot, tree_at
from arena.workspace.store import Store

State = Literal["valid", "forged", "untrusted", "stale", "not_approved"]


@dataclass(frozen=True)
class Validity:
    valid: bool
    state: State
    message: str
    run: str
    tree: str
    signer: str


def examine(file: Path, folder: Path, key: str | None, revision: str | None) -> Validity:
    if key is not None and not re.fullmatch(r"[0-9a-f]{64}", key := key.strip().lower()):
        raise UsageError("--key is not a public key", "Give what `arena receipt key` prints")
    read = receipt.read(file.read_bytes(), str(file))
    verdict, result = read.verdict, read.verdict.result
    is_trusted = read.signer == key if key else Keys(Home.find().keys).trusts(read.signer)
    checks = ", ".join(run.command for run in verdict.checks) or "none"
    state: State = "valid"
    message = f"Valid: approved with proof {result.proof}. Checks: {checks}."
    if not read.intact:
        state, message = "forged", "The receipt was edited after it was signed."
    elif not is_trusted:
        state, message = "untrusted", f"Signed by {read.signer}; give --key if you trust it."
    elif verdict.tree not in _trees(Project.find(folder), file, revision):
        state, message = "stale", f"Stale: it is for tree {verdict.tree}, and this tree differs."
    elif result.status != "approved":
        state, message = "not_approved", f"Genuine, but the verdict is {result.status}."
    return Validity(state == "valid", state, message, result.run, verdict.tree, read.signer)


def _trees(project: Project, file: Path, revision: str | None) -> set[str]:
    """Return the tree with and without the receipt, which may have been put into it."""
    store = Store(project)
    tree = snapshot(store)
    tree = tree_at(store, revision, tree) if revision else tree
    if not file.resolve().is_relative_to(project.root):
        return {tree}
    path = file.resolve().relative_to(project.root).as_posix()
    return {tree, store.compose(tree, {path: None})}
