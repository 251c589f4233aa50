"""Picks the answer that the Contest page shows for each level of a candidate."""

from arena.contest.candidate import Candidate
from arena.contest.view import Overview


def answer_of(overview: Overview | None, candidate: Candidate, number: int) -> str:
    """Give the accepted answer, else the next to be sent, else the best one not judged wrong."""
    if overview is None:
        return ""
    sent = [a for a in overview.ledger if (a.candidate, a.level) == (candidate.id, number)]
    level = candidate.level(number)
    if level.state == "hit":
        return next((attempt.value for attempt in sent if attempt.outcome == "accepted"), "")
    moves = (queued.move for queued in overview.queue)
    queued = [
        move.value for move in moves if (move.candidate, move.level) == (candidate.id, number)
    ]
    wrong = {attempt.value for attempt in sent if attempt.outcome == "wrong"}
    left = [option.value for option in (*level.sendable(wrong), *level.options)]
    fitting = (value for value in (*queued, *left) if value not in wrong)
    return "" if level.state == "rejected" else next(fitting, None) or ""
