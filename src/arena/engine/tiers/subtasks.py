"""Carries out a plan: solves independent subtasks at once, and merges them wave by wave."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from arena.agents.planner import Setback
from arena.core import wording
from arena.core.events import Merged, Planned, Subtask
from arena.core.plan import waves
from arena.core.task import Material
from arena.core.text import one_line
from arena.engine.context import Run
from arena.engine.job import Checks, Hints, Job, Outcome
from arena.engine.parallel import side_by_side
from arena.engine.round.examiner import MARKERS
from arena.engine.round.loop import carry_out
from arena.engine.tiers.planning import can_replan, replanned
from arena.workspace.merge import merge

_PAUSES = ("budget", "needs_user")


@dataclass
class Assembly:
    """The merged work. Nothing here is approved: the whole is judged afterwards."""

    tree: str
    plan: Sequence[Subtask]
    finished: list[Subtask] = field(default_factory=list)
    # What the solver of the whole must see to, a line each.
    unfinished: list[str] = field(default_factory=list)
    # Set if the run cannot go on.
    failure: Outcome | None = None

    @property
    def is_whole(self) -> bool:
        return bool(self.finished) and not (self.unfinished or self.failure)

    @property
    def checks(self) -> list[str]:
        return [subtask.check for subtask in self.plan if subtask.check]


def assemble(run: Run, whole: Job, plan: Planned) -> Assembly:
    """Carry out the plan. The first time that a subtask fails, the plan is sent back."""
    assembly, may_replan = Assembly(whole.start, plan.subtasks), can_replan(run)
    waiting = waves(plan.subtasks)
    while waiting and not assembly.failure:
        failed = _play_wave(run, whole, assembly, waiting.pop(0), may_replan)
        if failed and may_replan and not assembly.failure:
            may_replan = False
            setback = Setback(tuple(assembly.plan), tuple(assembly.finished), failed)
            new = replanned(run, replace(whole, start=assembly.tree), setback)
            if not new.problem:
                assembly.plan = new.subtasks
                waiting = waves([one for one in new.subtasks if one not in assembly.finished])
                continue
        note = whole.task.say("tiers.part_unfinished")
        assembly.unfinished += [f"{note}{one.goal} ({why})" for one, why in failed.items()]
    return assembly


def _play_wave(
    run: Run, whole: Job, assembly: Assembly, wave: Sequence[Subtask], may_replan: bool
) -> dict[Subtask, str]:
    """Solve and merge these subtasks. Gives those that failed, each with the cause."""
    start, failed = assembly.tree, {}
    # The next gate's reviewer is about to see the very same change.
    is_reviewed = not (whole.phases and len(assembly.plan) == 1)
    jobs = [
        replace(_job(whole, subtask, start), may_hand_back=may_replan, is_reviewed=is_reviewed)
        for subtask in wave
    ]
    outcomes = side_by_side([partial(carry_out, run, job) for job in jobs], run.limits.stop)
    for subtask, outcome in zip(wave, outcomes, strict=True):
        if outcome.approved:
            assembly.finished.append(subtask)
        else:
            failed[subtask] = _cause(whole, outcome)
        if not (assembly.failure or (outcome.verdict and outcome.verdict.reason == "tampering")):
            _take_in(run, whole, assembly, subtask, start, outcome.tree)
    paused = next((outcome for outcome in outcomes if outcome.reason in _PAUSES), None)
    if failure := assembly.failure or paused:
        assembly.failure = failure.as_part_of(assembly.tree)
    return failed


def _cause(whole: Job, outcome: Outcome) -> str:
    titles = (finding.title for finding in outcome.verdict.open) if outcome.verdict else ()
    said = (wording.reason(outcome.reason, whole.task), outcome.detail, *titles)
    return one_line("; ".join(filter(None, said)), 1200)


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
    materials = (Material(name, whole.task.text), *whole.briefed.materials)
    task = replace(whole.task, text=goal, materials=materials)
    return Job(
        scope=scope,
        task=task,
        kind=whole.kind,
        cancel=whole.cancel,
        base=start,
        start=start,
        is_root=False,
        design=whole.design,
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
