"""Explains why a challenge that is not closed gets no more answers."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from arena.contest.planning import Move, moves, next_level
from arena.contest.platform import Challenge
from arena.contest.state import State
from arena.contest.strategy import Strategy
from arena.contest.submission.refusals import of_the_challenge, refusals

# CTFd's default for `max_attempts_timeout`, and a little more.
_CTFD_RENEWS_AFTER = 305.0


@dataclass(frozen=True)
class Stall:
    challenge: str
    why: str


def stalls(state: State, least: float) -> tuple[Stall, ...]:
    planned = moves(state, Strategy(state), unproven=True)
    unclosed = [one for one in state.challenges if not all(t.closed for t in one.tracks)]
    return tuple(Stall(one.id, _why(state, one, planned, least)) for one in unclosed)


def renewal_due(state: State, challenges: Collection[str | None]) -> float:
    """Give the time by which CTFd will have shown whether these get attempts back, or else 0.

    Its API does not say whether a cap is for good. Only a falling count of attempts shows it.
    """
    if state.rules.platform != "ctfd":
        return 0.0
    counted = [
        attempt.time
        for attempt in state.ledger.values()
        if attempt.outcome == "wrong" and attempt.challenge in challenges
        if (challenge := state.challenge(attempt.challenge))
        if all(track.level < attempt.level for track in challenge.tracks)
    ]
    return min(counted) + _CTFD_RENEWS_AFTER if counted else 0.0


def _why(state: State, challenge: Challenge, planned: Sequence[Move], least: float) -> str:
    now = time.time()
    if found := of_the_challenge(state, challenge, now):
        return found[0].text
    for candidate in state.candidates.values():
        track = challenge.track(candidate.track) if candidate.challenge == challenge.id else None
        number = next_level(candidate, challenge)
        if track and not track.closed and all(m.candidate != candidate.id for m in planned):
            level = candidate.level(number)
            return f"L{number} of {candidate.id} is {level.state}: {level.note}"
    for move in (one for one in planned if one.challenge == challenge.id):
        if not refusals(state, move, now, unproven=True):
            return f"its best answer has a chance of {move.chance:.1%}, and --least is {least:g}"
    return "no candidate that is left clearly fits it"
