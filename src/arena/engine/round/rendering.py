"""Draws what a candidate gives people to look at, though no check asks for it."""

import re
from collections.abc import Callable
from dataclasses import replace

from arena.checks.builtin.markdown import HTML
from arena.checks.builtin.page.kinds import CHANGED, VISUAL
from arena.checks.context import CheckContext
from arena.core.evidence import Examination
from arena.core.excuses import could_pass
from arena.engine.context import Run
from arena.engine.job import Job


def with_rendering(run: Run, job: Job, examination: Examination, label: str) -> Examination:
    """Add `@page --changed` where it applies. It can refuse the candidate, and proves nothing."""
    # What an earlier phase delivered has been seen.
    base, tree = job.checks.floor or job.base, examination.tree
    # Later phases may not mend the architecture, so its figures are measured now.
    applies = job.is_root or "architecture" in job.phases
    if not (applies and run.settings.render and could_pass(examination)):
        return examination
    if not any(change.path.lower().endswith(VISUAL) for change in run.store.changes(base, tree)):
        return examination
    if any(check.visuals and not check.holdout for check in examination.checks):
        return examination
    from arena.checks.builtin.page.changed import ChangedPages
    from arena.checks.builtin.page.check import parse

    workspace = run.workspace.for_part(job.cancel)
    timeout = min(run.settings.check_timeout, run.limits.seconds_left)
    stem = "logs/" + re.sub(r"[^\w.-]+", "-", f"{label}-page")
    context = CheckContext(workspace, job.task, base, tree, None, timeout, run.folder, stem)
    pages = ChangedPages(CHANGED, parse(CHANGED, "--changed").screens, context)
    seen = pages.run(_judged_by_user(run, job, examination))
    if seen.unrendered:
        # The run's own time may have cut the browser short.
        run.limits.check()
    examination = replace(examination, notes=(*examination.notes, *pages.notes))
    if not (seen.visuals or seen.artifacts or seen.findings):
        return examination
    checks, findings = (*examination.checks, seen), (*examination.findings, *seen.findings)
    return replace(examination, checks=checks, findings=findings)


def _judged_by_user(run: Run, job: Job, examination: Examination) -> Callable[[str], bool]:
    """Where the user's own `@page` has drawn a file, that check is the judge they chose."""
    chosen = {*job.checks.given, *run.settings.extra_checks}
    own = [check for check in examination.checks if check.command in chosen]
    names = [artifact.name for check in own for artifact in check.artifacts]
    is_served = any(name.startswith("/") for name in names)
    return lambda path: (
        (is_served and path.lower().endswith(HTML))
        or any(name.startswith(f"{path} ") for name in names)
    )
