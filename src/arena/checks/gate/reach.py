"""Finds out whether a check read the candidate at all."""

import re
from collections.abc import Sequence

from arena.checks.runners.report import ObservedRun
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.workspace.workspace import Workspace


def reads_elsewhere(seen: ObservedRun, protection: ProtectedFiles, workspace: Workspace) -> bool:
    """Tell whether the check read the user's own tree, which only mounts can hide."""
    if workspace.can_mount:
        return False
    files = protection.store.files(protection.base)
    root = re.escape(str(workspace.project.root))
    named = re.findall(rf"{root}(?![\w.-])/?([^\s'\";&|)]*)", seen.run.command)
    is_named = any(not path.startswith(workspace.toolchain.carried) for path in named)
    return is_named or any(path in files for path in seen.report.strayed)


def never_loaded(runs: Sequence[ObservedRun], protection: ProtectedFiles, tree: str) -> list[str]:
    """List the changed Python source that no process of any check imported."""
    loaded = {path for seen in runs for path in seen.report.loaded}
    sources = [c.path for c in protection.changes(tree) if c.new and c.path.endswith(".py")]
    unread = (path for path in sources if not any(seen.report.has_loaded(path) for seen in runs))
    left = [path for path in unread if not protection.is_test(path)]
    if not (loaded and left):
        return []
    # A test that starts a program may give it an environment of its own, where nothing reports.
    starting = loaded.intersection(protection.store.mentioning(tree, "subprocess"))
    return [] if any(map(protection.is_test, starting)) else left
