"""The contest for other parts of Arena. Nothing here can submit, or load a platform.

overview = read(journal)                       # None if there is no contest
candidate = propose(journal, "1a2b3c4", by="an agent", why="frees twice")

contest = Contest(journal)                     # one for each thread; keep it between calls
list_commits(contest, repo)
while scan_batch(contest, repo, worker=name, team=open_team(contest)):
    ...
"""

from arena.contest import review
from arena.contest.candidate import Candidate
from arena.contest.scanning.leases import LeaseTerms
from arena.contest.scanning.scan import Advisor, CommitBatch, list_commits, scan_batch
from arena.contest.store import Contest
from arena.contest.team.client import open_team
from arena.contest.view import Overview, overview
from arena.journal.journal import Journal

__all__ = [
    "Advisor",
    "Candidate",
    "CommitBatch",
    "Contest",
    "LeaseTerms",
    "Overview",
    "list_commits",
    "open_team",
    "propose",
    "read",
    "scan_batch",
]


def read(journal: Journal) -> Overview | None:
    """From the journal alone. `arena.core.codec.dump` makes JSON values of it."""
    state = Contest(journal).read()
    return overview(state) if state.begun else None


def propose(
    journal: Journal,
    fix: str,
    *,
    by: str,
    why: str = "",
    location: str = "",
    origin: str = "",
    cwe: str = "",
) -> Candidate:
    """The candidate waits for a worker, and no suggested answer is sent unless git supports it."""
    return review.propose(Contest(journal), fix, by, why, (location, origin, cwe))
