"""Gives a conflict or a failure to a run's own solver, as a new run on top of the stack."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace

from arena.core.task import Material
from arena.core.text import excerpt
from arena.engine.intake import Intake
from arena.engine.storage.run_store import RunStore
from arena.landing.checking import Failure, visible_checks
from arena.landing.follow_up import waivers_of
from arena.landing.work import Work
from arena.workspace import reading
from arena.workspace.merge import Merge
from arena.workspace.store import Store

_LONGEST_DIFF, _LONGEST_OUTPUT = 60_000, 6000


def record_repair(
    run_store: RunStore,
    work: Work,
    stack: str,
    merged: Merge,
    failures: Sequence[Failure],
    warn: Callable[[str], None],
) -> str:
    """Record the repair run. A file in conflict starts as the stack has it, with no marker."""
    state, task, store = work.state, work.state.task, Store(run_store.project)
    start = store.compose(merged.tree, {p: store.files(stack).get(p) for p in merged.conflicts})
    if merged.conflicts:
        note = task.say("landing.conflict", files=", ".join(merged.conflicts))
        diff = excerpt(_diff_of(store, work, merged.conflicts), _LONGEST_DIFF)
        shown = [Material(task.say("landing.earlier_change"), diff)]
    else:
        note = task.say("landing.failure")
        shown = [
            Material(f.command, excerpt(f.output, _LONGEST_OUTPUT)) for f in failures if f.command
        ]
    checks = (*visible_checks(state), *(failure.command for failure in failures if failure.command))
    flags = {
        **state.settings,
        "checks": tuple(dict.fromkeys(checks)),
        "waive": waivers_of(state),
        "tier": "medium",
        "phases": False,
    }
    there = copy.copy(run_store)
    there.project = replace(run_store.project, folder=state.started.folder)
    task = replace(task, text=f"{task.text}\n\n{note}", materials=(*task.materials, *shown))
    intake = Intake(there, flags, warn=warn, inherited=state.settings["protect"])
    return intake.run(task, base=stack, start=None if start == stack else start, parent=work.run)


def dropped_sides(store: Store, work: Work, stack: str, repaired: str, merged: Merge) -> list[str]:
    """List the files in conflict where the solver only wrote its old version over the others'."""
    ours, theirs, now = (store.files(tree) for tree in (stack, work.tree, repaired))
    return [p for p in merged.conflicts if p in ours and p in theirs and now.get(p) == theirs[p]]


def _diff_of(store: Store, work: Work, paths: Sequence[str]) -> str:
    only = store.compose(work.base, {path: store.files(work.tree).get(path) for path in paths})
    return reading.diff(store, work.base, only)
