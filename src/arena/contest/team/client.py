"""Talks to the team server for one member, sending whatever its copy of the feed lacks."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec

from arena.contest.http import NotDelivered, Remote, token_from
from arena.contest.records import Heard
from arena.contest.state import SentAnswer, State
from arena.contest.store import Contest
from arena.contest.team.progress import Ask, Feed, TeamView, team_view
from arena.contest.team_state import Try, challenge_key, commit_key
from arena.core.codec import dump, load
from arena.core.errors import ArenaError, SetupError, UsageError

TOKEN = "ARENA_TEAM_TOKEN"
_SECONDS = 10.0
# How long workers leave a silent server alone, so that its time-outs do not slow the scan.
_REST = 15.0


class TeamClient:
    """Calls the server and never raises if it is down: `problem` says why the last call failed."""

    def __init__(self, contest: Contest, url: str) -> None:
        self._contest = contest
        self._remote = Remote(f"{url.rstrip('/').removesuffix('/team')}/team", _SECONDS)
        self._skew = 0.0
        self._rest_until = 0.0
        self.problem = "the team server has not been asked yet"

    @property
    def now(self) -> float:
        """Tell the time by the server's clock, which decides when claims end."""
        return time.time() + self._skew

    @property
    def resting(self) -> bool:
        return time.monotonic() < self._rest_until

    def sync(self, *, claim: Sequence[str] = (), release: Sequence[str] = ()) -> bool:
        """Publish this member's results, ask for claims, and read the teammates' updates."""
        feed = self._exchange(Ask(claim=tuple(claim), release=tuple(release)))
        state = self._contest.read()
        # The news may show a debt: a server that lost its record, or an announcement left open.
        if feed and (_owed(state) or _unreported(state)):
            feed = self._exchange(Ask())
        return feed is not None

    def announce(self, attempt: SentAnswer, seen: int) -> str:
        """Reserve the challenge for an answer about to leave. Returns why not, or nothing."""
        feed = self._exchange(Ask(announce=_shared(attempt), seen=seen))
        return feed.refusal if feed else self.problem

    def _exchange(self, ask: Ask) -> Feed | None:
        state = self._contest.read()
        ask = replace(
            ask,
            epoch=state.epoch,
            after=state.team.cursor,
            scanned=_unreported(state),
            tried=_owed(state),
        )
        began = time.monotonic()
        try:
            feed = self._post(ask)
        except ArenaError as error:
            self.problem = f"the team server cannot be used: {error}".rstrip(".")
            if time.monotonic() - began > _SECONDS / 2:
                self._rest_until = time.monotonic() + _REST
            return None
        self.problem, self._skew = "", feed.now - time.time()
        self._contest.record(_news(feed, ask.after))
        return feed

    def _post(self, ask: Ask) -> Feed:
        headers = {"Authorization": f"Bearer {token()}"}
        status, body = self._remote.call("POST", "/exchange", headers, dump(ask))
        if status == 401:
            raise NotDelivered(f"It does not know the token in {TOKEN}", "Ask for a new one")
        try:
            return load(body, Feed)
        except msgspec.ValidationError:
            raise NotDelivered(
                f"{self._remote.url} answered {status} with no team progress",
                "Check that `arena serve` runs there",
            ) from None


def token() -> str:
    return token_from(TOKEN, "your token for the team, or give --without-team")


def open_team(contest: Contest) -> TeamClient | None:
    url = contest.read().rules.team
    return TeamClient(contest, url) if url else None


def consult(
    contest: Contest, claim: Sequence[str], release: Sequence[str]
) -> tuple[TeamView, list[str]]:
    """Return the progress now, and those of the challenges in `claim` that a teammate holds."""
    team, state = open_team(contest), contest.read()
    if team is None:
        raise UsageError("This contest has no team", "Run `arena contest set --team URL`")
    for name in (name for name in (*claim, *release) if state.challenge(name) is None):
        raise UsageError(f"There is no challenge {name!r}", "See `arena contest status`")
    keys = [challenge_key(name) for name in claim]
    if not team.sync(claim=keys, release=[challenge_key(name) for name in release]):
        raise SetupError(team.problem[0].upper() + team.problem[1:])
    denied = [c for c in claim if state.team.holder(challenge_key(c), team.now) != state.member]
    return team_view(state.team, state.members, team.now), denied


def _shared(attempt: SentAnswer, member: str = "") -> Try:
    """Reduce an attempt to a `Try`, which is all that leaves this machine."""
    return replace(load(dump(attempt), Try), member=member)


def _unreported(state: State) -> tuple[str, ...]:
    return tuple(key for key in map(commit_key, state.sifted) if key not in state.team.scanned)


def _owed(state: State) -> tuple[Try, ...]:
    """List the outcomes that the server lacks, except for answers in flight or never sent."""
    known = state.team.tries
    return tuple(
        own
        for own in (_shared(attempt, state.member) for attempt in state.ledger.values())
        if own.outcome != "unknown" and known.get(own.id) != own
        if own.outcome != "refused" or own.id in known
    )


def _news(feed: Feed, asked_after: int) -> Callable[[State], Heard | None]:
    def choose(state: State) -> Heard | None:
        # Another process may have stored part of this feed in the meantime.
        restarted = feed.epoch != state.epoch or feed.start < asked_after
        start = feed.start if restarted else state.team.cursor
        if start < feed.start or (restarted and start):
            return None
        updates = feed.updates[start - feed.start :]
        if not (updates or restarted) and (feed.you, feed.members) == (state.member, state.members):
            return None
        return Heard(
            epoch=feed.epoch, you=feed.you, members=feed.members, start=start, updates=updates
        )

    return choose
