"""Whether a check read the candidate at all."""

import re

from arena.checks.runners.report import ObservedRun
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.workspace.workspace import Workspace


def reads_elsewhere(seen: ObservedRun, protection: ProtectedFiles, workspace: Workspace) -> bool:
    """With no mounts, the user's own tree is still at its path, for a check to read instead."""
    if workspace.can_mount:
        return False
    files = protection.store.files(protection.base)
    root = re.escape(str(workspace.project.root))
    named = re.findall(rf"{root}(?![\w.-])/?([^\s'\";&|)]*)", seen.run.command)
    is_named = any(not path.startswith(workspace.toolchain.carried) for path in named)
    return is_named or any(path in files for path in seen.report.strayed)


def never_loaded(seen: ObservedRun, protection: ProtectedFiles) -> list[str]:
    """Changed Python source that no process of the check imported."""
    loaded, changes = seen.report.loaded, protection.changes(seen.run.tree)
    sources = [c.path for c in changes if c.new and c.path.endswith(".py") and loaded]
    return [
        path
        for path in sources
        if not seen.report.has_loaded(path) and not protection.is_test(path)
    ]
