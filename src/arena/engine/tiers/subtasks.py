"""Carrying out a plan: independent subtasks at once, their trees merged wave by wave."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from arena.core.events import Merged, Subtask
from arena.core.plan import waves
from arena.core.task import Material
from arena.engine.context import Run
from arena.engine.job import Checks, Hints, Job, Outcome
from arena.engine.parallel import side_by_side
from arena.engine.round.examiner import MARKERS
from arena.engine.round.loop import carry_out
from arena.workspace.merge import merge

_PAUSES = ("budget", "needs_user")


@dataclass
class Assembly:
    """The merged work. Nothing here is approved: the whole is judged afterwards."""

    tree: str
    # What the solver of the whole must see to, a line each.
    unfinished: list[str]
    # Set if the run cannot go on.
    failure: Outcome | None = None


def assemble(run: Run, whole: Job, subtasks: Sequence[Subtask]) -> Assembly:
    assembly = Assembly(whole.start, [])
    for wave in waves(subtasks):
        start = assembly.tree
        jobs = [_job(whole, subtask, start) for subtask in wave]
        outcomes = side_by_side([partial(carry_out, run, job) for job in jobs], run.limits.stop)
        for subtask, outcome in zip(wave, outcomes, strict=True):
            if not outcome.approved:
                note = whole.task.say("tiers.part_unfinished")
                assembly.unfinished.append(note + subtask.goal)
            if not (
                assembly.failure or (outcome.verdict and outcome.verdict.reason == "tampering")
            ):
                _take_in(run, whole, assembly, subtask, start, outcome.tree)
        paused = next((outcome for outcome in outcomes if outcome.reason in _PAUSES), None)
        if failure := assembly.failure or paused:
            assembly.failure = failure.as_part_of(assembly.tree)
            break
    return assembly


def _job(whole: Job, subtask: Subtask, start: str) -> Job:
    return replace(
        _part(whole, f"part-{subtask.id}", subtask.goal, start),
        checks=Checks(given=(subtask.check,) if subtask.check else ()),
        hints=Hints(
            role=subtask.role or None, files=subtask.files, background=whole.hints.background
        ),
    )


def _part(whole: Job, scope: str, goal: str, start: str) -> Job:
    """A planner's goal may drop the user's limits, so the user's own words go with it."""
    name = whole.task.say("tiers.whole_task_limits")
    materials = (Material(name, whole.task.text), *whole.task.materials)
    task = replace(whole.task, text=goal, materials=materials)
    return Job(
        scope=scope,
        task=task,
        kind=whole.kind,
        cancel=whole.cancel,
        base=start,
        start=start,
        is_root=False,
    )


def _take_in(
    run: Run, whole: Job, assembly: Assembly, subtask: Subtask, start: str, tree: str
) -> None:
    def perform() -> Merged:
        merged = merge(run.store, start, assembly.tree, tree)
        return Merged(scope=f"part-{subtask.id}", tree=merged.tree, conflicts=merged.conflicts)

    say = whole.task.say
    merged = run.log.step(f"part-{subtask.id}/merge", Merged, perform)
    texts = run.store.read_many(merged.tree, merged.conflicts) if merged.conflicts else {}
    marked = tuple(path for path, data in texts.items() if re.search(MARKERS, data))
    if lost := ", ".join(path for path in merged.conflicts if path not in marked):
        note = say("tiers.change_could_not", lost=lost)
        assembly.unfinished.append(note + subtask.goal)
    if not marked:
        assembly.tree = merged.tree
        return
    names = ", ".join(marked)
    goal = say("tiers.resolve_merge_conflicts", names=names)
    job = _part(whole, f"merge-{subtask.id}", goal, merged.tree)
    outcome = carry_out(run, replace(job, checks=Checks(conflicts=marked)).hinted(files=marked))
    if outcome.approved:
        assembly.tree = outcome.tree
    else:
        assembly.failure = outcome
