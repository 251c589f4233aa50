"""Runs one scanning process, which reads its options as JSON from standard input."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from arena.contest.scanning.leases import LeaseTerms
from arena.contest.scanning.scan import Advisor, scan_all
from arena.contest.store import Contest
from arena.contest.team.client import open_team
from arena.core.codec import load
from arena.core.errors import ArenaError
from arena.journal.opening import open_journal
from arena.settings import Home, Settings
from arena.trace.repository import Repository
from arena.workspace.project import Project


@dataclass(frozen=True, kw_only=True)
class ScanOptions:
    project: str
    settings: Settings
    terms: LeaseTerms
    # The worker stops between batches once this process is gone.
    parent: int
    model: str | None = None
    without_team: bool = False


def work(options: ScanOptions) -> None:
    home = Home.find()
    contest = Contest(open_journal(Project.find(Path(options.project)), options.settings, home))
    repo = Repository(contest.read().rules.repo, home)
    team = None if options.without_team else open_team(contest)
    advisor = None
    if options.model:
        from arena.models.registry import open_model

        model = open_model(options.model, options.settings, home, lambda _: None)
        advisor = Advisor(model, options.settings.budget)
    scan_all(contest, repo, options.terms, team, advisor, lambda: os.getppid() != options.parent)


def main() -> int:
    try:
        work(load(json.load(sys.stdin), ScanOptions))
    except ArenaError as error:
        print(json.dumps([error.cause, error.remedy]))
        return error.exit_status
    return 0


if __name__ == "__main__":
    sys.exit(main())
