"""The four phases of building something new, as jobs."""

from dataclasses import replace

from arena.core.task import Task
from arena.engine.job import Hints, Job, Outcome

DESIGN = "ARCHITECTURE.md"


def architecture(whole: Job) -> Job:
    """The user's checks cannot pass before anything is built, so review alone is its gate."""
    return Job(
        scope="architecture",
        phase="architecture",
        task=_task(whole, "architecture"),
        kind=whole.kind,
        cancel=whole.cancel,
        base=whole.start,
        start=whole.start,
        is_root=False,
        hints=Hints(files=(DESIGN,)),
        clean_rounds=whole.clean_rounds,
        strict=True,
    )


def prototype(whole: Job, designed: Outcome) -> Job:
    follow = whole.task.say("tiers.follow_option_chosen", design=DESIGN)
    return replace(whole, scope="prototype", phase="prototype", start=designed.tree).hinted(
        background=follow
    )


def following(whole: Job, phase: str, earlier: Outcome) -> Job:
    """Reviewers look first, so a solver is called only for what they find."""
    return replace(
        whole,
        scope=phase,
        phase=phase,
        task=_task(whole, phase),
        start=earlier.tree,
        judge_first=True,
        checks=replace(whole.checks, floor=earlier.tree),
        strict=whole.strict or phase == "polish",
    )


def _task(whole: Job, phase: str) -> Task:
    goal = whole.task.say(f"tiers.goal_{phase}", design=DESIGN)
    return replace(whole.task, text=f"{goal}\n\n{whole.task.text}")
