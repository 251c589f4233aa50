"""Holds a candidate to its documents: the approved architecture, and a README that it brings."""

import re
from dataclasses import replace

from arena.core.evidence import Examination
from arena.core.excuses import could_pass
from arena.core.finding import CHECK, Finding, raised
from arena.engine.context import Run
from arena.engine.job import Job

_README = re.compile(r"(?i)(^|/)readme([._-][\w-]+)?\.(md|markdown)$")


def rewritten_design(run: Run, job: Job, tree: str) -> list[Finding]:
    if job.design is None or job.design.is_kept_in(run.store.text(tree, job.design.path)):
        return []
    title = job.task.say("tiers.design_rewritten")
    return [raised(CHECK, title, identity="design", file=job.design.path)]


def as_amended(run: Run, job: Job, tree: str) -> Job:
    """Give the job with what `tree` has added to its architecture, for a solver to read."""
    if job.design and job.design.is_kept_in(text := run.store.text(tree, job.design.path)):
        return replace(job, design=replace(job.design, text=text))
    return job


def without_design(run: Run, job: Job, tree: str) -> str:
    """A solver's brief has the architecture whole, so its diff need not repeat it."""
    if job.design is None:
        return tree
    path = job.design.path
    return run.store.compose(tree, {path: run.store.files(job.base).get(path)})


def with_readmes(run: Run, job: Job, whole: Examination) -> Examination:
    changes = run.store.changes(job.base, whole.tree) if job.is_root and could_pass(whole) else ()
    if not (paths := [change.path for change in changes if _README.search(change.path)]):
        return whole
    from arena.checks.readme.judge import ReadmeTrial

    # A README's command is often the project's tests, which need their usual time.
    each = 10 + 2 * int(max((check.seconds for check in whole.checks), default=0))
    workspace = run.workspace.for_part(job.cancel, holdouts=False)
    trial = ReadmeTrial(workspace, job.task, each, lambda: run.limits.seconds_left)
    for path in paths:
        trial.judge(job.base, whole.tree, path)
    suspicions = (*whole.suspicions, *trial.findings)
    return replace(whole, suspicions=suspicions, notes=(*whole.notes, *trial.notes))
