"""Spreads runs and scans over machines. Temporal hands them out; the journal is their record."""

import dataclasses
import importlib.util
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from arena.core.errors import UsageError, missing_extra

if TYPE_CHECKING:
    from arena.contest.scanning.worker_pool import WorkerPool
    from arena.engine.storage.run_store import RunStore
    from arena.fleet.client import Fleet
    from arena.journal.journal import Journal
    from arena.settings import Settings


def require_fleet(settings: "Settings", flags: Mapping[str, Any] | None = None) -> None:
    """Raise unless the fleet is set up, and the submitter's `flags` are allowed on it."""
    from arena.fleet.policy import refuse_workers_flags
    from arena.settings import Home

    refuse_workers_flags(flags or {})
    needed = {"journal_url": "ARENA_JOURNAL_URL", "temporal_address": "ARENA_TEMPORAL_ADDRESS"}
    if lacking := {name: v for name, v in needed.items() if not getattr(settings, name)}:
        raise UsageError(
            f"The fleet needs {' and '.join(f'`{name}`' for name in lacking)}",
            f"Set that in {Home.find().settings}, or {' and '.join(lacking.values())}",
        )
    if importlib.util.find_spec("temporalio") is None:
        raise missing_extra("The fleet", "fleet")


def open_fleet(
    run_store: "RunStore", flags: Mapping[str, Any], notify: Callable[[str], None]
) -> "Fleet":
    """Connect, so that what is wrong is known before a run is recorded."""
    require_fleet(run_store.local, flags)
    from arena.fleet.client import Fleet

    return Fleet(run_store, notify)


def fleet_pool(
    pool: "WorkerPool", journal: "Journal", flags: Mapping[str, Any], notify: Callable[[str], None]
) -> "WorkerPool":
    """Return the same pool, with the fleet's workers in place of this machine's processes."""
    require_fleet(pool.settings, flags)
    from arena.fleet.scans import FleetWorkerPool

    given = {field.name: getattr(pool, field.name) for field in dataclasses.fields(pool)}
    return FleetWorkerPool(**given, journal=journal, notify=notify)
