"""Records which run belongs to which row, in a journal chain for each batch file."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from arena.batch.formats import Format
from arena.core.errors import UsageError
from arena.core.record import records
from arena.journal.journal import Journal


@dataclass(frozen=True)
class Opened:
    """Marks a fresh start of the batch. `terms` holds a hash of each flag that judges its rows."""

    EVENT: ClassVar[str] = "opened"

    terms: dict[str, str]


@dataclass(frozen=True)
class Enrolled:
    EVENT: ClassVar[str] = "enrolled"

    row: str
    run: str
    # The `--format` under which the row was read.
    form: Format | None = None


def recorded(journal: Journal, identity: str) -> tuple[dict[str, str], Format | None]:
    """Give each row's latest run, and how the file was read."""
    events = journal.log(chain_of(identity)).events
    start = max((event.seq for event in events if event.kind == Opened.EVENT), default=0)
    enrolled = records(events[start:], Enrolled)
    return {one.row: one.run for one in enrolled}, enrolled[-1].form if enrolled else None


def chain_of(identity: str) -> str:
    return f"batch-{_hash(identity)}"


class Manifest:
    def __init__(self, journal: Journal, chain: str, terms: Mapping[str, Any], fresh: bool) -> None:
        self._log = log = journal.log(chain)
        opened = Opened({name: _hash(repr(value)) for name, value in terms.items()})
        starts = [event for event in log.events if event.kind == Opened.EVENT]
        start = log.append(opened) if fresh or not starts else starts[-1]
        self.runs = {one.row: one.run for one in records(log.events[start.seq :], Enrolled)}
        # A verdict that was reached under other checks must not pass for one under these.
        if differing := dict(start.read(Opened).terms.items() ^ opened.terms.items()):
            if self.runs:
                names = " and ".join(f"`{name}`" for name in sorted(differing))
                raise UsageError(
                    f"This file's batch was started with other flags for {names}",
                    "Give the same ones to go on with it, or --fresh to start again",
                )
            start = log.append(opened)
        self.name = f"{chain}/{start.seq}"

    def enrol(self, row: str, run: str, form: Format | None) -> None:
        self._log.append(Enrolled(row, run, form))
        self.runs[row] = run


def _hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]
