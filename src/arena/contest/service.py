"""Lets other parts of Arena read a contest and propose to it. Nothing here can submit."""

from arena.contest import review
from arena.contest.candidate import Candidate
from arena.contest.store import Contest
from arena.contest.view import Overview, overview
from arena.journal.journal import Journal

__all__ = ["Contest", "propose", "read"]


def read(journal: Journal) -> Overview | None:
    """Summarise the contest from the journal alone, or return None if there is none."""
    state = Contest(journal).read()
    return overview(state) if state.begun else None


def propose(
    journal: Journal,
    fix: str,
    *,
    by: str,
    why: str = "",
    location: str = "",
    quote: str = "",
    origin: str = "",
    cwe: str = "",
) -> Candidate:
    """Queue a commit for the workers. No suggested answer is sent unless git supports it."""
    return review.propose(Contest(journal), fix, by, why, (location, origin, cwe), quote)
