"""Supplies the evidence that reviewer roles need, such as screenshots and timings."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from arena.checks.running import builtin_of
from arena.core.evidence import Artifact, Baseline, CheckRun, Examination, is_builtin
from arena.engine.job import Job
from arena.roles.library import Library

_PAGE = (
    r"\.html?\b|\b(html|css|(web ?|landing |home ?)?pages?|website|slides)\b|页面|网页|网站|幻灯"
)


def evidence_from(checks: Sequence[str]) -> frozenset[str]:
    """Name the evidence that these checks give. A malformed built-in check is refused here."""
    kinds = ((builtin.evidence if (builtin := builtin_of(c)) else {"tests"}) for c in checks)
    return frozenset(name for names in kinds for name in names)


def for_named(library: Library, reviewers: Sequence[str], job: Job, files: Iterable[str]) -> Job:
    """Add the built-in checks that these reviewers need, where they can apply to the task."""
    needs = {need for role in reviewers for need in library.get(role).needs}
    needs -= evidence_from(job.checks.given)
    added = ["@prose"] if "sources" in needs else []
    if needs & {"screenshots", "accessibility"}:
        has_pages = any(path.endswith((".html", ".htm")) for path in files)
        added += ["@page"] if has_pages or re.search(_PAGE, job.task.text, re.I) else []
    return replace(job, checks=job.checks.with_extra(added))


def timed(checks: Sequence[CheckRun], baseline: Baseline | None) -> tuple[CheckRun, ...]:
    """Add each check's own duration, for a reviewer that needs timings and has no `@speed`."""
    before = {run.command: run.seconds for run in baseline.checks} if baseline else {}

    def with_times(run: CheckRun) -> CheckRun:
        base = f"{before[run.command]:.2f} s on the base, " if run.command in before else ""
        timings = f"{base}{run.seconds:.2f} s on the candidate (one run each, so noisy)"
        return replace(run, measurements={**run.measurements, "timings": timings})

    return tuple(run if is_builtin(run.command) else with_times(run) for run in checks)


def screenshots(examination: Examination, folder: Path) -> tuple[Artifact, ...]:
    """Give the candidate's screenshots with absolute paths, each view once."""
    found = {
        artifact.name: replace(artifact, path=str(folder / artifact.path))
        for check in examination.checks
        if check.tree == examination.tree and not check.holdout
        for artifact in check.artifacts
        if artifact.media_type.startswith("image/")
    }
    return tuple(found.values())
