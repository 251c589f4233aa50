"""Implements the team server: members, their tokens, and what each may add to the feed."""

import hashlib
import re
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

from arena.contest.team.progress import CLAIM_SECONDS, Ask, Feed, TeamView, team_view
from arena.contest.team_state import TeamState, Try, Update, challenge_key
from arena.core.errors import UsageError
from arena.core.record import Event
from arena.journal.journal import Journal

CHAIN = "contest-team"


@dataclass(frozen=True)
class Membership:
    """Records the hash of a member's token or, without one, the member's removal."""

    EVENT: ClassVar[str] = "team-member"

    name: str
    digest: str = ""


class Board:
    """Keeps the team's record. It is safe for threads, and for several processes on one journal."""

    def __init__(
        self,
        journal: Journal,
        claim_seconds: float = CLAIM_SECONDS,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._seconds, self._clock = claim_seconds, clock
        self._lock = threading.RLock()
        self._digests: dict[str, str] = {}
        self._updates: list[Update] = []
        self._progress = TeamState()
        self._log = journal.log(CHAIN)
        for event in self._log.events:
            self._take(event)
        self._log.listeners.append(self._take)

    def members(self) -> tuple[str, ...]:
        with self._lock:
            self._log.refresh()
            return tuple(sorted(self._digests))

    def admit(self, name: str) -> str:
        """Issue a new token for `name`, which replaces any earlier one."""
        if not re.fullmatch(r"\w[\w.@-]{0,39}", name):
            raise UsageError(f"{name!r} cannot name a member", "Use up to 40 letters and digits")
        token = f"arena_{secrets.token_urlsafe(32)}"
        with self._lock:
            self._log.append_after(lambda _: Membership(name, _digest(token)))
        return token

    def dismiss(self, name: str) -> None:
        if name not in self.members():
            raise UsageError(f"There is no member {name!r}", "See `arena contest member list`")
        with self._lock:
            self._log.append_after(lambda _: Membership(name))

    def identify(self, token: str) -> str | None:
        with self._lock:
            self._log.refresh()
            given = _digest(token)
            known = self._digests.items()
            return next((name for name, d in known if secrets.compare_digest(d, given)), None)

    def view(self) -> TeamView:
        with self._lock:
            return team_view(self._progress, self.members(), self._clock())

    def exchange(self, member: str, ask: Ask) -> Feed:
        """Grant what can be granted, in one step, and return what the member has not read."""
        refusal = ""

        def decide(_: object) -> Update | None:
            nonlocal refusal
            refusal = self._objection(member, ask, ask.announce) if ask.announce else ""
            return self._granted(member, ask, None if refusal else ask.announce)

        with self._lock:
            self._log.append_after(decide)
            start = ask.after if self._continues(ask) else 0
            return Feed(
                epoch=self._epoch,
                you=member,
                members=tuple(sorted(self._digests)),
                now=self._clock(),
                start=start,
                updates=tuple(self._updates[start:]),
                refusal=refusal,
            )

    @property
    def _epoch(self) -> str:
        return repr(self._log.events[0].time)

    def _continues(self, ask: Ask) -> bool:
        return ask.epoch == self._epoch and ask.after <= len(self._updates)

    def _objection(self, member: str, ask: Ask, new: Try) -> str:
        progress, now = self._progress, self._clock()
        others = [one for one in progress.on(new.challenge) if one.id != new.id]
        for one in others:
            there = one.was_sent_to(new.challenge, new.track, new.level)
            if there and one.covers(new.value, new.answer):
                return f"{one.member} has tried this answer"
        if (holder := progress.holder(challenge_key(new.challenge), now)) not in (None, member):
            return f"{holder} has claimed {new.challenge}"
        recent = progress.in_flight(new.challenge, now) + progress.changed(new.challenge, ask.seen)
        for one in others:
            if one in recent:
                return f"{one.member} has just sent an answer to {new.challenge}"
        return "" if self._continues(ask) else "the team server has begun a new record"

    def _granted(self, member: str, ask: Ask, announced: Try | None) -> Update | None:
        progress, now = self._progress, self._clock()
        offered = [replace(t, member=member) for t in (*ask.tried, *filter(None, [announced]))]
        update = Update(
            member=member,
            until=now + self._seconds,
            claimed=tuple(
                key
                for key in dict.fromkeys(ask.claim)
                if key not in progress.scanned and progress.holder(key, now) in (None, member)
            ),
            released=tuple(key for key in ask.release if progress.holder(key, now) == member),
            scanned=tuple(key for key in ask.scanned if key not in progress.scanned),
            tried=tuple(one for one in offered if _is_news(one, progress.tries.get(one.id))),
        )
        return update if update != Update(member=member, until=update.until) else None

    def _take(self, event: Event) -> None:
        if event.kind == Update.EVENT:
            self._updates.append(event.read(Update))
            self._progress.take(self._updates[-1])
        elif (membership := event.read(Membership)).digest:
            self._digests[membership.name] = membership.digest
        else:
            self._digests.pop(membership.name, None)


def _is_news(offered: Try, known: Try | None) -> bool:
    """Accept a new try, or its owner's revision. A late request cannot undo a known outcome."""
    if known is None:
        return True
    return known.member == offered.member and known != offered and offered.outcome != "unknown"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
