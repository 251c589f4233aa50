"""Explains why a challenge that is not closed gets no more answers."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from arena.contest.planning import Move, moves, next_level
from arena.contest.platform import Challenge
from arena.contest.state import State
from arena.contest.strategy import Strategy
from arena.contest.submission.refusals import of_the_challenge, refusals

# Its API does not say whether a cap is for good. Only a falling count of attempts shows it.
_MAY_RENEW = ". If this CTFd gives attempts back after a time, run `play` again then"


@dataclass(frozen=True)
class Stall:
    challenge: str
    why: str


def stalls(state: State, least: float) -> tuple[Stall, ...]:
    planned = moves(state, Strategy(state), unproven=True)
    unclosed = [one for one in state.challenges if not all(t.closed for t in one.tracks)]
    return tuple(Stall(one.id, _why(state, one, planned, least)) for one in unclosed)


def _why(state: State, challenge: Challenge, planned: Sequence[Move], least: float) -> str:
    now = time.time()
    if found := of_the_challenge(state, challenge, now):
        may_renew = (found[0].code, state.rules.platform) == ("reserve", "ctfd")
        return found[0].text + _MAY_RENEW * (may_renew and not found[0].passing)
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
