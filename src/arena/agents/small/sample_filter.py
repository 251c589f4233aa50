"""Tries a small model's samples against the failing checks, before a round is spent on one.

This only chooses what to propose. The verdict rests on the round's own checks.
"""

from arena.agents.editing.clues import Clues
from arena.core.evidence import CheckRun, Execution, is_builtin
from arena.core.protocols import Desk

# A slower check costs more than the sample that it would sort out.
_QUICK_SECONDS = 8.0


def is_worthwhile(clues: Clues) -> bool:
    """Tell whether a candidate has failed, and the failing checks are quick shell commands."""
    failed = clues.failed
    are_quick = sum(run.seconds for run in failed) <= _QUICK_SECONDS
    return bool(clues.brief.fresh and failed) and all(map(_can_repeat, failed)) and are_quick


def _can_repeat(run: CheckRun) -> bool:
    return bool(run.exit_code) and not is_builtin(run.command)


def failure(clues: Clues, desk: Desk) -> Execution | None:
    """Find the first check that still fails. A sample may loop for ever, so time is short."""
    runs = (desk.run(run.command, timeout=5 + 3 * run.seconds) for run in clues.failed)
    return next((run for run in runs if not run.ok), None)
