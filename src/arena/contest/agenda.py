"""Chooses what `play` has traced or investigated before it spends an attempt."""

from collections.abc import Sequence

from arena.contest import chances
from arena.contest.candidate import Candidate
from arena.contest.planning import Move, next_level, regains_attempts, spare
from arena.contest.platform import Challenge
from arena.contest.scanning.findings import DOUBTFUL
from arena.contest.state import State
from arena.contest.strategy import Strategy

# For each challenge, how many commits are traced before the moves are weighed again.
_TRACED_TOGETHER = 3
_MOST_INVESTIGATIONS = 4
# An answer this likely is sent without asking the investigator again.
_LIKELY = 0.5
# A candidate whose line was wrong, or is missing, is investigated if it is still this likely.
_WORTH_A_SEARCH = 0.15


def to_trace(state: State, strategy: Strategy, moves: Sequence[Move], least: float) -> list[str]:
    """List the untraced commits that could give a challenge a likelier line than it has."""
    pending = [c for c in state.candidates.values() if c.pending and strategy.worth_tracing(c)]
    found: list[tuple[float, str]] = []
    for challenge in filter(_has_unopened, state.challenges):
        # CTFd may give attempts back unannounced, which is watched for only with a line to send.
        if not (_has_attempts(state, challenge) or state.rules.platform == "ctfd"):
            continue
        best = max(least, _best_line(moves, challenge))
        hopes = [(strategy.belief(c, challenge) * chances.BEST_LINE, c.fix) for c in pending]
        rivals = sorted((hope for hope in hopes if hope[0] > best), reverse=True)
        # One that is far behind can wait until the leader has been tried.
        found += [hope for hope in rivals[:_TRACED_TOGETHER] if hope[0] * 2 >= rivals[0][0]]
    return list(dict.fromkeys(fix for _, fix in sorted(found, reverse=True)))


def to_investigate(state: State, strategy: Strategy, moves: Sequence[Move]) -> dict[str, str]:
    """Map each fix that should be investigated to the challenge whose attempts wait for that.

    Git's lines are mostly right, so an investigation is saved for a fault that the platform has
    confirmed, or for a likely fix that git has found no right line for.
    """
    chance = {move.candidate: move.chance for move in moves}
    found = {}
    for challenge in (one for one in state.challenges if _has_attempts(state, one)):
        for candidate in (c for c in state.candidates.values() if _holds_open_track(c, challenge)):
            if _has_news(state, candidate.fix, chance.get(candidate.id, 0.0)):
                found[candidate.fix] = challenge.id
        if _has_unopened(challenge):
            least = max(_WORTH_A_SEARCH, _best_line(moves, challenge))
            for candidate in _without_a_line(state):
                if strategy.belief(candidate, challenge) > least:
                    found[candidate.fix] = challenge.id
    return found


def _has_attempts(state: State, challenge: Challenge) -> bool:
    return spare(state, challenge) != 0 or regains_attempts(state, challenge)


def _has_unopened(challenge: Challenge) -> bool:
    return any(track.level == 0 for track in challenge.tracks)


def _best_line(moves: Sequence[Move], challenge: Challenge) -> float:
    return max((m.chance for m in moves if (m.challenge, m.level) == (challenge.id, 1)), default=0)


def _holds_open_track(candidate: Candidate, challenge: Challenge) -> bool:
    track = challenge.track(candidate.track) if candidate.challenge == challenge.id else None
    if track is None or track.closed or not track.level:
        return False
    level = candidate.level(next_level(candidate, challenge))
    return level.state == "ready" or level.lacks is not None


def _has_news(state: State, fix: str, chance: float) -> bool:
    """Tell whether the fix was never investigated, or has been answered wrongly since."""
    earlier = state.investigations.get(fix, [])
    if not earlier:
        return True
    has_missed = state.misses(fix) > (earlier[-1].investigated or 0)
    return has_missed and chance < _LIKELY and len(earlier) < _MOST_INVESTIGATIONS


def _without_a_line(state: State) -> list[Candidate]:
    missed = {a.candidate for a in state.ledger.values() if (a.level, a.outcome) == (1, "wrong")}
    return [
        candidate
        for candidate in state.candidates.values()
        if candidate.fix in state.traced and candidate.fix not in state.investigations
        if (level := candidate.level(1)).lacks == "answers"
        or (candidate.id in missed and not level.final)
        if candidate.presence > DOUBTFUL
    ]
