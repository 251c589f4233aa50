"""Holds what a trial of one check is given, and the old tests that it finds at fault."""

from dataclasses import dataclass

from arena.checks.faults import Faults
from arena.checks.tampering.protect.alterations import Alterations
from arena.checks.tampering.protect.protected import Derived, ProtectedFiles
from arena.workspace.workspace import Workspace


@dataclass(frozen=True)
class TrialInputs:
    """Holds what all the checks of one examination share."""

    workspace: Workspace
    protection: ProtectedFiles
    faults: Faults
    tree: str
    # The candidate's source under the base's protected files.
    guarded: Derived
    altered: Alterations


@dataclass(frozen=True)
class Lapse:
    """Records an old test that no longer runs, or whose base version gives another result."""

    test: str
    # It failed at the baseline, and nothing shows that the base's version now passes.
    silences: bool
    # The base's version could not be loaded or built with the new source.
    is_unloaded: bool = False
    # No test explains it, so `test` is the command. `files` are the causes, if a run showed them.
    is_whole_check: bool = False
    files: tuple[str, ...] = ()
