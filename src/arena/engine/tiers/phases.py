"""Builds the jobs for the four phases: architecture, prototype, hardening and polish."""

from dataclasses import replace

from arena.core.task import Task
from arena.engine.job import Design, Hints, Job, Outcome
from arena.languages.paths import name_of
from arena.workspace import reading
from arena.workspace.store import Store

DESIGN = "ARCHITECTURE.md"
# One reviewer can hold a diff of this many lines against every checklist at once.
_SMALL_CHANGE = 1000


def architecture(whole: Job) -> Job:
    """The user's checks cannot pass before anything is built, so review alone is its gate."""
    return Job(
        scope="architecture",
        phases=("architecture",),
        task=_task(whole, "architecture"),
        kind=whole.kind,
        cancel=whole.cancel,
        base=whole.start,
        start=whole.start,
        is_root=False,
        hints=Hints(files=(DESIGN,)),
        clean_rounds=whole.clean_rounds,
        strict=True,
        one_review=True,
    )


def designed(store: Store, whole: Job, tree: str) -> Job:
    """Bind the rest of the run to the architecture that `tree` holds."""
    changed = (change.path for change in store.changes(whole.start, tree) if change.new)
    path = min((path for path in changed if name_of(path) == DESIGN), key=len, default=None)
    if path is None:
        return whole
    design = Design(path, store.text(tree, path))
    return replace(whole, design=design)


def prototype(whole: Job, designed: Outcome) -> Job:
    return replace(whole, scope="prototype", phases=("prototype",), start=designed.tree)


def following(store: Store, whole: Job, phase: str, earlier: Outcome) -> Job:
    """Reviewers look first, so a solver is called only for what they find."""
    return replace(
        whole,
        scope=phase,
        phases=(phase,),
        task=_task(whole, phase),
        start=earlier.tree,
        judge_first=True,
        checks=replace(whole.checks, floor=earlier.tree),
        strict=whole.strict or phase == "polish",
        one_review=fits_one_review(store, whole.base, earlier.tree),
        seen_by=earlier.seen_by,
        known=earlier.settled,
    )


def all_at_once(prototype: Job) -> Job:
    """Give one gate for the last three phases, led by hardening's chief reviewer."""
    return replace(
        prototype,
        scope="prototype-hardening-polish",
        phases=("hardening", "prototype", "polish"),
        task=_task(prototype, "hardening", "polish"),
        strict=True,
        one_review=True,
    )


def fits_one_review(store: Store, base: str, tree: str) -> bool:
    return reading.diff(store, base, tree, context=0).count("\n") <= _SMALL_CHANGE


def _task(whole: Job, *phases: str) -> Task:
    goals = (whole.task.say(f"tiers.goal_{phase}", design=DESIGN) for phase in phases)
    return replace(whole.task, text="\n\n".join((*goals, whole.task.text)))
