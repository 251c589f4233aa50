"""Builds the job that stands for a run's whole task."""

import threading

from arena.checks.discover import discover
from arena.core.events import Started
from arena.engine.job import Checks, Hints, Job
from arena.engine.reviewer_evidence import for_named
from arena.roles.library import Library
from arena.settings import Settings
from arena.workspace.store import Store


def root_job(
    store: Store,
    library: Library,
    settings: Settings,
    started: Started,
    kind: str,
    cancel: threading.Event,
) -> Job:
    said = started.task.say("run.user_rejected_work")
    job = Job(
        task=started.task,
        kind=kind,
        cancel=cancel,
        base=started.base,
        start=started.tree or started.base,
        judge_first=started.verifies,
        checks=Checks(given=settings.checks, found=found_checks(store, settings, started)),
        hints=Hints(background=said + started.refusal if started.refusal else ""),
        clean_rounds=settings.clean_rounds or 1,
        strict=settings.strict_review,
    )
    if not settings.reviewers:
        return job
    return for_named(library, settings.reviewers, job, store.files(job.start))


def found_checks(store: Store, settings: Settings, started: Started) -> tuple[str, ...]:
    """Find the project's checks if the user gave none. Under `verify` the change may add them."""
    if settings.checks or "checks" in started.objects:
        return ()
    found = discover(store, started.base)
    if not found and started.verifies and started.tree:
        return discover(store, started.tree)
    return found
