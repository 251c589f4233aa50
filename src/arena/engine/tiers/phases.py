"""The four phases of building something new, as jobs."""

from dataclasses import replace

from arena.core.task import Task
from arena.engine.job import Job, Outcome

DESIGN = "ARCHITECTURE.md"
_GOALS = {
    "architecture": (
        f"Write {DESIGN} for the task below, and no code yet. Compare two or three options, "
        "choose one, and give the reasons.",
        f"为下面的任务撰写 {DESIGN}，暂不写代码。比较两到三个方案，选定一个，并说明理由。",
    ),
    "hardening": (
        "Harden the work on the task below: edge cases, errors and concurrency.",
        "加固下面这个任务的成果：边界情况、错误处理和并发。",
    ),
    "polish": (
        "Polish the work on the task below: speed, names and docs. Change no behaviour.",
        "打磨下面这个任务的成果：速度、命名和文档。不要改变行为。",
    ),
}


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
        files=(DESIGN,),
        clean_rounds=whole.clean_rounds,
        strict=True,
    )


def prototype(whole: Job, designed: Outcome) -> Job:
    follow = whole.task.say(
        f"Follow the option chosen in {DESIGN}.", f"按 {DESIGN} 选定的方案实现。"
    )
    return replace(
        whole, scope="prototype", phase="prototype", start=designed.tree, background=follow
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
        floor=earlier.tree,
        strict=whole.strict or phase == "polish",
    )


def _task(whole: Job, phase: str) -> Task:
    return replace(whole.task, text=f"{whole.task.say(*_GOALS[phase])}\n\n{whole.task.text}")
