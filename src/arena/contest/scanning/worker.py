"""A worker process: `python -m arena.contest.scanning.worker`, with its orders as JSON on stdin."""

import json
import os
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

from arena.contest.scanning import leases
from arena.contest.scanning.leases import LeaseTerms
from arena.contest.scanning.scan import Advisor, scan_batch
from arena.contest.store import Contest
from arena.contest.team.client import open_team
from arena.core.codec import load
from arena.core.errors import ArenaError
from arena.journal.opening import open_journal
from arena.settings import Home, Settings
from arena.trace.repository import Repository
from arena.workspace.project import Project


@dataclass(frozen=True, kw_only=True)
class Orders:
    project: str
    settings: Settings
    terms: LeaseTerms
    # The worker stops between batches once this process is gone.
    parent: int
    model: str | None = None
    without_team: bool = False


def work(orders: Orders) -> None:
    home = Home.find()
    contest = Contest(open_journal(Project.find(Path(orders.project)), orders.settings, home))
    repo = Repository(contest.read().rules.repo, home)
    team = None if orders.without_team else open_team(contest)
    advisor = None
    if orders.model:
        from arena.models.registry import open_model

        model = open_model(orders.model, orders.settings, home, lambda _: None)
        advisor = Advisor(model, orders.settings.budget)
    # All is sifted before anything is traced, so that a limited scan traces the best.
    for job in orders.terms.jobs:
        terms = replace(orders.terms, jobs=(job,))
        while os.getppid() == orders.parent:
            if scan_batch(contest, repo, team=team, terms=terms, advisor=advisor):
                continue
            others = leases.live_leases(contest.read(), "sift") if job == "sift" else []
            if not others:
                break
            while others == leases.live_leases(contest.read(), "sift"):
                time.sleep(0.1)
    if team and not team.resting:
        team.sync()


def main() -> int:
    try:
        work(load(json.load(sys.stdin), Orders))
    except ArenaError as error:
        print(json.dumps([error.cause, error.remedy]))
        return error.exit_status
    return 0


if __name__ == "__main__":
    sys.exit(main())
