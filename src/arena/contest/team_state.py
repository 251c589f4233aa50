"""Folds a team's updates into its claims and tried answers, on the server and at each member."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import msgspec

# `unknown`: it may have left, and no outcome is recorded. `unseen`: the platform shows no trace
# of it. `refused`: it was not judged, and cost nothing.
Outcome = Literal["unknown", "accepted", "wrong", "duplicate", "refused", "unseen"]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=2000)]


@dataclass(frozen=True, kw_only=True)
class Try:
    id: Name
    challenge: Name
    track: Name | None
    level: Annotated[int, msgspec.Meta(ge=1, le=3)]
    value: Name
    outcome: Outcome
    # The server fills this in from the token.
    member: str = ""
    # The value as it was sent. Empty from a member whose version does not share it.
    answer: Annotated[str, msgspec.Meta(max_length=4000)] = ""

    def was_sent_to(self, challenge: str, track: str | None, level: int) -> bool:
        """Tell whether it went to this place: a line to the challenge, the rest to the track."""
        same = (self.challenge, self.level) == (challenge, level)
        return same and self.outcome != "refused" and (level == 1 or self.track == track)

    def covers(self, value: str, answer: str) -> bool:
        """Tell whether an answer would repeat it. A wrong one says nothing of other formats."""
        if self.answer and answer and (self.outcome == "wrong" or self.answer == answer):
            return self.answer == answer
        return self.value == value


@dataclass(frozen=True, kw_only=True)
class Update:
    EVENT: ClassVar[str] = "team-update"

    member: str
    # When its claims lapse. An answer in flight holds its challenge for as long.
    until: float
    claimed: tuple[str, ...] = ()
    released: tuple[str, ...] = ()
    scanned: tuple[str, ...] = ()
    tried: tuple[Try, ...] = ()


@dataclass(frozen=True)
class Claim:
    key: str
    member: str
    until: float


def commit_key(commit: str) -> str:
    return f"commit:{commit[:16]}"


def challenge_key(challenge: str) -> str:
    return f"challenge:{challenge}"


class TeamState:
    def __init__(self) -> None:
        self.cursor = 0
        self.claims: dict[str, Claim] = {}
        self.scanned: dict[str, str] = {}
        self.tries: dict[str, Try] = {}
        # For each try, its first and its latest place in the feed, and the end of its hold.
        self.first: dict[str, int] = {}
        self._latest: dict[str, int] = {}
        self._holds: dict[str, float] = {}

    def take(self, update: Update) -> None:
        self.cursor += 1
        for key in update.claimed:
            self.claims[key] = Claim(key, update.member, update.until)
        for key in (*update.released, *update.scanned):
            self.claims.pop(key, None)
        for key in update.scanned:
            self.scanned.setdefault(key, update.member)
        for one in update.tried:
            self.tries[one.id] = one
            self.first.setdefault(one.id, self.cursor)
            self._holds.setdefault(one.id, update.until)
            self._latest[one.id] = self.cursor

    def holder(self, key: str, now: float) -> str | None:
        claim = self.claims.get(key)
        return claim.member if claim and claim.until > now else None

    def on(self, challenge: str | None) -> list[Try]:
        return [one for one in self.tries.values() if one.challenge == challenge]

    def in_flight(self, challenge: str, now: float) -> list[Try]:
        return [t for t in self.on(challenge) if t.outcome == "unknown" and self._holds[t.id] > now]

    def changed(self, challenge: str, cursor: int) -> list[Try]:
        return [one for one in self.on(challenge) if self._latest[one.id] > cursor]
