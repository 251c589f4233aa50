"""Defines what Arena needs of a contest's platform.

A challenge holds tracks, one for each fault. A track has up to three levels, answered in order:
the faulty line, the commit that introduced it, and its CWE class.
"""

from dataclasses import dataclass
from typing import Literal, Protocol


@dataclass(frozen=True)
class Track:
    id: str
    # The last level that was accepted, or 0.
    level: int = 0
    levels: int = 3

    @property
    def closed(self) -> bool:
        return self.level >= self.levels


@dataclass(frozen=True, kw_only=True)
class Challenge:
    id: str
    tracks: tuple[Track, ...]
    wrong: int
    # How many wrong answers it takes in all. None for no limit.
    cap: int | None
    title: str = ""
    description: str = ""
    # The files, folders or globs that hold its faults. Empty if the platform does not say.
    scope: tuple[str, ...] = ()
    # The only track that takes answers now. None if any does.
    active: str | None = None
    # Seconds until it takes another answer.
    cooldown: float = 0.0
    locked: bool = False

    def track(self, name: str | None) -> Track | None:
        return next((track for track in self.tracks if track.id == name), None)


@dataclass(frozen=True)
class Snapshot:
    challenges: tuple[Challenge, ...]

    def challenge(self, name: str | None) -> Challenge | None:
        return next((one for one in self.challenges if one.id == name), None)


@dataclass(frozen=True, kw_only=True)
class Submission:
    # Unique to this attempt, for a platform that takes an idempotency key.
    id: str
    challenge: str
    # None at level 1 when the answer may open any of several tracks.
    track: str | None
    level: int
    # `FILE:LINE`, a full commit id, or `CWE-125`.
    value: str
    # The value in the contest's own format: what is to be sent.
    answer: str


@dataclass(frozen=True)
class Response:
    """Holds a platform's reply. `refused` means that nothing was judged and no attempt spent."""

    outcome: Literal["accepted", "wrong", "duplicate", "refused"]
    message: str = ""
    # The track that an accepted answer advanced, if the platform says.
    track: str | None = None
    # Seconds to leave the challenge alone.
    wait: float = 0.0


class Platform(Protocol):
    def snapshot(self) -> Snapshot:
        """Read the current state, changing nothing."""

    def submit(self, submission: Submission) -> Response:
        """Send once, and never retry. Raise if it is not known whether the answer arrived."""
