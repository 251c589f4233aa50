"""Defines what a team's server and its members exchange, and the summary that both show."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from arena.contest.team_state import Claim, Name, TeamState, Try, Update

CLAIM_SECONDS = 600.0


@dataclass(frozen=True, kw_only=True)
class Ask:
    """Holds a member's request. `announce` is granted whole or not at all."""

    epoch: str = ""
    after: Annotated[int, msgspec.Meta(ge=0)] = 0
    claim: tuple[Name, ...] = ()
    release: tuple[Name, ...] = ()
    scanned: tuple[Name, ...] = ()
    tried: tuple[Try, ...] = ()
    announce: Try | None = None
    # How much of the feed the member had read before it looked at the platform.
    seen: int = 0


@dataclass(frozen=True, kw_only=True)
class Feed:
    epoch: str
    you: str
    members: tuple[str, ...]
    now: float
    start: int
    updates: tuple[Update, ...]
    refusal: str = ""


@dataclass(frozen=True)
class Advance:
    challenge: str
    track: str | None
    level: int
    member: str


@dataclass(frozen=True, kw_only=True)
class TeamView:
    members: tuple[str, ...]
    tracks: tuple[Advance, ...]
    tried: tuple[Try, ...]
    # Claims on challenges. Those on commits are only counted, by member.
    claims: tuple[Claim, ...]
    commits_claimed: dict[str, int]
    commits_scanned: dict[str, int]


def team_view(team: TeamState, members: tuple[str, ...], now: float) -> TeamView:
    hits = sorted(
        (t for t in team.tries.values() if t.outcome == "accepted"), key=lambda t: t.level
    )
    tracks = {
        (t.challenge, t.track or t.id): Advance(t.challenge, t.track, t.level, t.member)
        for t in hits
    }
    live = [claim for claim in team.claims.values() if claim.until > now]
    held = [claim.member for claim in live if claim.key.startswith("commit:")]
    done = list(team.scanned.values())
    return TeamView(
        members=members,
        tracks=tuple(tracks.values()),
        tried=tuple(team.tries.values()),
        claims=tuple(claim for claim in live if not claim.key.startswith("commit:")),
        commits_claimed={member: held.count(member) for member in sorted(set(held))},
        commits_scanned={member: done.count(member) for member in sorted(set(done))},
    )
