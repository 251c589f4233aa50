"""Reopens a rejected run, with its lesson in force."""

import copy
from collections.abc import Callable
from dataclasses import replace

from arena.core.errors import UsageError
from arena.engine.intake import Intake
from arena.engine.storage.run_store import RunStore
from arena.journal.masking import as_given
from arena.journal.views.run_state import RunState
from arena.workspace.merge import merge
from arena.workspace.project import SHARED


def redo(run_store: RunStore, run: str, warn: Callable[[str], None]) -> str:
    """Record a new run with the old one's task and settings, and give its id."""
    state = RunState(as_given(run_store.log(run).events))
    started, verdict, refusal = state.started, state.concluded, state.judgements[-1].reason
    assert verdict
    if started.objects:
        raise UsageError(
            f"The lesson is kept, but run {run} used Python objects and cannot be redone here",
            "Run the task again from Python",
        )
    there = copy.copy(run_store)
    there.project = replace(run_store.project, folder=started.folder)
    flags = {**state.settings, "tier": "complex" if state.tier == "complex" else "medium"}
    if not flags.get("require_price"):
        # As a flag, the default limit on cost would be the user's own, which needs a known price.
        flags.pop("max_cost", None)
    intake = Intake(there, flags, warn=warn, inherited=state.settings["protect"])
    store = run_store.store(state)
    now = intake.snapshot()
    if started.command == "verify":
        is_same = all(c.path.startswith(SHARED) for c in store.changes(verdict.tree, now))
        return intake.verify(state.task, verdict.base, refusal=refusal if is_same else "")
    # The work goes on from the user's files as they are now, which hold the lesson and its script.
    merged = merge(store, verdict.base or now, now, verdict.tree or now)
    start = None if merged.conflicts or merged.tree == now else merged.tree
    return intake.run(state.task, base=now, start=start, parent=state.run, refusal=refusal)
