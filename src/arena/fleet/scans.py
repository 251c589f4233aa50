"""Scans a contest on the fleet, whose workers hold none of the platform's credentials."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

from arena.contest.scanning.advisor import Advisor
from arena.contest.scanning.leases import LeaseTerms
from arena.contest.scanning.scan import scan_all
from arena.contest.scanning.worker_pool import WorkerPool
from arena.contest.store import Contest
from arena.contest.team.client import open_team
from arena.core.budget import Budget
from arena.core.errors import ArenaError, Cancelled, SetupError
from arena.core.record import latest
from arena.fleet import histories
from arena.fleet.activity import Assignment, WorkerContext
from arena.fleet.dispatcher import Dispatcher
from arena.fleet.histories import History
from arena.fleet.workflow import Order
from arena.journal.database import Unreachable
from arena.journal.journal import Journal
from arena.journal.opening import journal_name
from arena.models.registry import open_model
from arena.trace.repository import Repository

CHAIN = "scans"
_POLL = 0.3


class Failed(ArenaError):
    """The scan failed in a way that a retry on another worker would repeat."""


@dataclass(frozen=True, kw_only=True)
class Scan:
    """Records a scan's signed terms. What the workers find goes into the contest's own chain."""

    EVENT: ClassVar[str] = "scan"

    history: History
    terms: LeaseTerms
    model: str | None
    budget: Budget
    without_team: bool


@dataclass(frozen=True, kw_only=True)
class FleetWorkerPool(WorkerPool):
    journal: Journal
    notify: Callable[[str], None]

    def prepare(self, notify: Callable[[str], None]) -> None:
        """Do nothing: each worker has its own model and team token."""

    def _round(self, count: int, terms: LeaseTerms) -> bool:
        """Run the scan once. Temporal replaces a worker that is killed, so none is reported."""
        if count < 1:
            return False
        with contextlib.closing(Dispatcher(self.settings)) as dispatcher:
            # One event under a stranger's key would put the whole contest in doubt.
            if problem := dispatcher.strangers(self.journal.keys):
                raise problem
            dispatcher.warn(self.journal.keys, self.notify)
            first = self._order(terms)
            going = [replace(first, slot=slot) for slot in range(count)]
            try:
                for order in going:
                    dispatcher.place(order)
                while going:
                    if why := (outcome := dispatcher.outcome(going[0])):
                        raise SetupError(why, "What was scanned is kept")
                    time.sleep(_POLL) if outcome is None else going.pop(0)
                    self.watch()
            finally:
                dispatcher.cancel(going)
        return False

    def _order(self, terms: LeaseTerms) -> Order:
        log, rules = self.journal.log(CHAIN), self.contest.read().rules
        repo, earlier = Repository(rules.repo), latest(log.events, Scan)
        tips = [repo.resolve(rules.until), rules.baseline]
        before = earlier.history if earlier else History()
        scan = Scan(
            history=histories.send(self.journal.database, repo, tips, before),
            terms=terms,
            model=self.model,
            budget=self.settings.budget,
            without_team=self.without_team,
        )
        log.append_after(lambda _: scan)
        return Order(
            journal=journal_name(self.project, self.settings),
            chain=CHAIN,
            seq=len(log.events),
            heartbeat_timeout=self.settings.heartbeat_timeout,
        )


def perform(context: WorkerContext, assignment: Assignment, journal: Journal) -> str:
    try:
        return f"done, {_scan(context, assignment, journal)} batch(es)"
    except (Cancelled, Unreachable):
        raise
    except ArenaError as error:
        raise Failed(error.cause, error.remedy) from None


def _scan(context: WorkerContext, assignment: Assignment, journal: Journal) -> int:
    order = assignment.order
    scan = journal.log(CHAIN).events[order.seq - 1].read(Scan)
    folder = context.folder / order.journal / "history"
    with context.alone(str(folder), assignment):
        repo = Repository(histories.fetch(journal.database, scan.history, folder), context.home)
    contest = Contest(journal)
    team = None if scan.without_team else open_team(contest)
    advisor = None
    if scan.model:
        model = open_model(scan.model, context.settings, context.home, context.notify)
        advisor = Advisor(model, scan.budget)
    # The same name at every attempt, so that a successor takes over the lease at once.
    name = f"fleet-{order.seq}-{order.slot}"
    done = scan_all(contest, repo, scan.terms, team, advisor, assignment.cancel.is_set, name)
    if assignment.cancel.is_set():
        raise Cancelled
    return done
