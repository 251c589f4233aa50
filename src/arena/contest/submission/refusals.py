"""Lists every reason not to send an answer. This is the gate's whole judgement, with no I/O."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from arena.contest.planning import (
    Move,
    all_tries,
    attempts_left,
    cooldown,
    is_repeat,
    regains_attempts,
)
from arena.contest.platform import Challenge
from arena.contest.state import State
from arena.contest.submission.reconcile import PATIENCE
from arena.contest.team_state import challenge_key

Code = Literal[
    "not-ready",
    "unclear",
    "no-evidence",
    "earlier-level",
    "not-recorded",
    "already-accepted",
    "in-ledger",
    "teammate",
    "reserve",
    "cooldown",
    "locked",
    "outcome-unknown",
    "no-snapshot",
    "team-down",
]

FRESH_SECONDS = 120.0


@dataclass(frozen=True)
class Refusal:
    code: Code
    text: str
    # Waiting may lift it.
    passing: bool = False


def refusals(state: State, move: Move, now: float, *, unproven: bool = False) -> list[Refusal]:
    """List the refusals that follow from the state. `staleness` judges the snapshot's age.

    With `unproven`, a level that only lacks proof counts as ready.
    """
    found = list(_of_the_candidate(state, move, unproven))
    if challenge := state.challenge(move.challenge):
        found += _of_the_track(challenge, move)
        found += _of_the_answer(state, move, challenge)
        found += of_the_challenge(state, challenge, now)
    elif move.challenge:
        found.append(Refusal("unclear", f"the platform lists no challenge {move.challenge}"))
    else:
        found.append(Refusal("unclear", f"the challenge is unclear: {move.why}. Use `assign`"))
    return found


def staleness(state: State, move: Move, now: float) -> str:
    """Say why the last snapshot cannot be relied on, or nothing."""
    look = state.look
    if look is None:
        return "the platform has never been read"
    if not -1 <= now - look.began <= max(FRESH_SECONDS, 4 * state.rules.timeout):
        return "the last snapshot is too old"
    news = state.team.changed(move.challenge or "", look.cursor)
    if look.mark != state.mark or any(one.id not in state.ledger for one in news):
        return "an answer was sent after the last snapshot"
    return ""


def of_the_challenge(state: State, challenge: Challenge, now: float) -> list[Refusal]:
    """List the refusals that hold for any answer to a challenge."""
    return [
        *_unrecorded(state, challenge),
        *_of_the_limits(state, challenge, now),
        *_of_the_team(state, challenge, now),
    ]


def _unrecorded(state: State, challenge: Challenge) -> list[Refusal]:
    """Refuse a challenge whose platform judges answers and does not keep the result."""
    for attempt in state.ledger.values():
        if (attempt.challenge, attempt.outcome) != (challenge.id, "accepted"):
            continue
        tracks = [track for track in challenge.tracks if attempt.track in (None, track.id)]
        if attempt.after is not None and tracks and all(t.level < attempt.level for t in tracks):
            text = (
                f"the platform accepted L{attempt.level} of {challenge.id} and has not recorded "
                "it, as CTFd does once a contest has ended. Check that it is still running"
            )
            return [Refusal("not-recorded", text)]
    return []


def _of_the_candidate(state: State, move: Move, unproven: bool) -> Iterator[Refusal]:
    level = state.candidates[move.candidate].level(move.level)
    is_open = level.is_open(unproven)
    if not is_open:
        note = f": {level.note}" if level.note else ""
        yield Refusal("not-ready", f"L{move.level} is {level.state}, not ready{note}")
    is_ranked = any(option.value == move.value for option in level.sendable(()))
    if not (move.proven or (is_open and is_ranked)):
        needs = (
            "a line of the baseline that the fix changes or guards",
            "a commit that holds the risk while its parent does not",
            "a class that is tied to what the fix does",
        )
        yield Refusal("no-evidence", f"L{move.level} lacks its evidence: {needs[move.level - 1]}")


def _of_the_track(challenge: Challenge, move: Move) -> Iterator[Refusal]:
    track = challenge.track(move.track)
    if not challenge.tracks:
        text = f"the level is unclear: {challenge.id} shows none. On CTFd, use `set --map`"
        yield Refusal("unclear", text)
    elif track is None and (move.level > 1 or move.track):
        yield Refusal("unclear", "the track is unclear. Use `assign` with --track")
    elif track is None and all(one.level for one in challenge.tracks):
        yield Refusal("already-accepted", f"every track of {challenge.id} has its line already")
    elif challenge.active not in (None, move.track):
        yield Refusal("unclear", f"{challenge.id} takes answers only for track {challenge.active}")
    if track and move.level > track.levels:
        yield Refusal("unclear", f"the level is unclear: track {track.id} has no L{move.level}")
    elif track and track.level >= move.level:
        yield Refusal("already-accepted", f"L{move.level} of track {track.id} is already accepted")
    if (track.level if track else 0) < move.level - 1:
        yield Refusal("earlier-level", f"L{move.level - 1} has not been accepted")


def _of_the_answer(state: State, move: Move, challenge: Challenge) -> Iterator[Refusal]:
    lines = {option.value for option in state.candidates[move.candidate].level(1).options}
    for one in all_tries(state):
        if one.challenge != challenge.id or one.level != move.level:
            continue
        same = is_repeat(state, one, challenge.id, move.track, move.level, move.value or "")
        # Another line of the same fault would be a duplicate.
        twin = move.level == 1 and one.value in lines and one.outcome != "wrong"
        on_track = move.track is not None and one.track == move.track
        if same or (twin and one.outcome != "refused"):
            if one.id in state.ledger:
                text = f"{one.value} is in the ledger as {one.outcome} (attempt {one.id})"
                yield Refusal("in-ledger", text, one.outcome == "unknown")
            else:
                text = f"{one.member} has tried {one.value}: {one.outcome}"
                yield Refusal("teammate", text, one.outcome == "unknown")
        elif one.id not in state.ledger and one.outcome == "accepted" and on_track:
            yield Refusal("teammate", f"{one.member} has advanced track {one.track} this far")


def _of_the_limits(state: State, challenge: Challenge, now: float) -> Iterator[Refusal]:
    own = [attempt for attempt in state.ledger.values() if attempt.challenge == challenge.id]
    left, reserve = attempts_left(challenge, all_tries(state)), state.rules.reserve
    if left is not None and left <= reserve:
        text = f"{challenge.id} has {left} attempt(s) left, and the reserve is {reserve}"
        returns = regains_attempts(state, challenge)
        text += ". The platform gives attempts back after a time" * returns
        yield Refusal("reserve", text, returns or (attempts_left(challenge, ()) or 0) > reserve)
    if (wait := cooldown(state, challenge, now)) > 0:
        yield Refusal("cooldown", f"{challenge.id} cools down for {math.ceil(wait)} s more", True)
    if challenge.locked:
        yield Refusal("locked", f"{challenge.id} is locked", challenge.cooldown > 0)
    for attempt in own:
        if attempt.outcome == "unknown":
            text = f"the outcome of attempt {attempt.id} is unknown. Run `sync` later, or `resolve`"
            young = now - attempt.time < (PATIENCE + 1) * state.rules.timeout + 30
            yield Refusal("outcome-unknown", text, young)


def _of_the_team(state: State, challenge: Challenge, now: float) -> Iterator[Refusal]:
    holder = state.team.holder(challenge_key(challenge.id), now)
    if holder not in (None, state.member):
        yield Refusal("teammate", f"{holder} has claimed {challenge.id}")
    for one in state.team.in_flight(challenge.id, now):
        if one.id not in state.ledger:
            yield Refusal("teammate", f"{one.member} has an answer in flight there", True)
