"""Runs one scanning process, which reads its options as JSON from standard input."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from arena.contest.records import Rules
from arena.contest.scanning.leases import LeaseTerms
from arena.contest.scanning.scan import scan_all
from arena.contest.store import Contest
from arena.contest.team.client import TOKEN, open_team
from arena.core.codec import load
from arena.core.errors import ArenaError
from arena.journal.opening import open_journal
from arena.settings import Home, Settings
from arena.trace.repository import Repository
from arena.workspace.project import Project

if TYPE_CHECKING:
    from arena.contest.scanning.advisor import Advisor


@dataclass(frozen=True, kw_only=True)
class ScanOptions:
    project: str
    settings: Settings
    terms: LeaseTerms
    # The worker stops between batches once this process is gone.
    parent: int
    model: str | None = None
    agent: str | None = None
    without_team: bool = False


def work(options: ScanOptions) -> None:
    home, project = Home.find(), Project.find(Path(options.project))
    contest = Contest(open_journal(project, options.settings, home))
    rules = contest.read().rules
    repo = Repository(rules.repo, home)
    team = None if options.without_team else open_team(contest)
    advisor = _advisor(options, home, _hidden(project, rules))
    scan_all(contest, repo, options.terms, team, advisor, lambda: os.getppid() != options.parent)


def _advisor(options: ScanOptions, home: Home, hidden: tuple[Path, ...]) -> "Advisor | None":
    if options.model is None and options.agent is None:
        return None
    from arena.contest.scanning.advisor import Advisor
    from arena.trace.model.tracer import open_investigator

    investigator = open_investigator(
        options.settings,
        home,
        lambda _: None,
        model=options.model,
        agent=options.agent,
        hidden=hidden,
        withheld=(TOKEN,),
    )
    return Advisor(investigator, options.settings.budget)


def _hidden(project: Project, rules: Rules) -> tuple[Path, ...]:
    """List what an agent must not see: the journal, a platform's script, and an answer key."""
    # The agent's own program and sign-in are in the home.
    folder = project.state if Path.home().is_relative_to(project.root) else project.root
    return (folder, *map(Path, filter(None, [rules.key])))


def main() -> int:
    try:
        work(load(json.load(sys.stdin), ScanOptions))
    except ArenaError as error:
        print(json.dumps([error.cause, error.remedy]))
        return error.exit_status
    return 0


if __name__ == "__main__":
    sys.exit(main())
