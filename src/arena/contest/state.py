"""Folds a contest's events into its state. One event is one step, so a crash leaves no half."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from arena.contest import records
from arena.contest.answers import formatted
from arena.contest.candidate import LEVELS, Candidate, Level, candidate_id, file_of
from arena.contest.fit import fit
from arena.contest.platform import Challenge, Snapshot
from arena.contest.team_state import Outcome, TeamState, Try
from arena.contest.updates import merged, shared_with, sifted_candidate, with_findings
from arena.core.budget import Usage
from arena.core.errors import UsageError
from arena.core.record import Event


@dataclass(frozen=True, kw_only=True)
class SentAnswer(Try):
    """Holds one entry of the ledger. `before` and `after` index the list of snapshots."""

    candidate: str
    time: float
    before: int
    after: int | None = None
    outcome: Outcome = "unknown"
    source: str = ""
    message: str = ""
    hold_until: float = 0.0


class State:
    def __init__(self) -> None:
        self._rules: records.Rules | None = None
        self.commits: dict[str, None] = {}
        self.sifted: set[str] = set()
        self.rated: set[str] = set()
        # For each traced commit, the count of traces that its latest one made.
        self.traced: dict[str, int] = {}
        self.investigations: dict[str, list[records.Traced]] = {}
        self.leases: dict[str, records.Lease] = {}
        # For each job and commit, the leases on it that have brought no result.
        self.unfinished: dict[tuple[str, str], int] = {}
        self.candidates: dict[str, Candidate] = {}
        self.proposals: dict[str, list[records.Proposal]] = {}
        # Fixes that someone has asked the workers to look at, whatever their score.
        self.requested: set[str] = set()
        # All that models have spent, and the part of it that went on rating.
        self.usage = self.rating_usage = Usage()
        self.traces = 0
        self.ledger: dict[str, SentAnswer] = {}
        # For each attempt, how much of the team's feed had been read when it left.
        self.cursors: dict[str, int] = {}
        self.snapshots: list[Snapshot] = []
        self.look: records.Observed | None = None
        # Whether the platform has been seen to give spent attempts back.
        self.renews = False
        # Grows whenever an answer may have changed the platform.
        self.mark = 0
        self.team = TeamState()
        self.epoch = self.member = ""
        self.members: tuple[str, ...] = ()
        self._now = 0.0
        steps: list[tuple[Any, Callable[[Any], None]]] = [
            (records.Rules, self._ruled),
            (records.Listed, self._listed),
            (records.Lease, self._leased),
            (records.Sifted, self._sifted),
            (records.Rated, self._rated),
            (records.Proposal, self._proposed),
            (records.Traced, self._traced),
            (records.Review, self._reviewed),
            (records.Assigned, self._assigned),
            (records.Observed, self._observed),
            (records.Sending, self._sending),
            (records.Settled, self._settled),
            (records.Heard, self._heard),
        ]
        self._steps = {shape.EVENT: (shape, step) for shape, step in steps}

    def take(self, event: Event) -> None:
        if event.kind in self._steps:
            shape, step = self._steps[event.kind]
            self._now = event.time
            step(event.read(shape))

    @property
    def begun(self) -> bool:
        return self._rules is not None

    @property
    def rules(self) -> records.Rules:
        if self._rules is None:
            raise UsageError("There is no contest in this folder", "Run `arena contest init`")
        return self._rules

    @property
    def challenges(self) -> tuple[Challenge, ...]:
        return self.snapshots[-1].challenges if self.snapshots else ()

    def challenge(self, name: str | None) -> Challenge | None:
        return self.snapshots[-1].challenge(name) if self.snapshots else None

    def stands(self, one: Try) -> bool:
        """Tell whether an outcome still counts. A wrong answer in another format does not."""
        return one.covers(one.value, self.answer(one.level, one.value))

    def answer(self, level: int, value: str) -> str:
        return formatted(self.rules.formats[level - 1], level, value)

    def parts(self, fix: str) -> list[Candidate]:
        return [candidate for candidate in self.candidates.values() if candidate.fix == fix]

    def attempts_on(self, fix: str) -> list[SentAnswer]:
        """List the answers that were sent for any part of a fix, and that still count."""
        own = (a for a in self.ledger.values() if self.candidates[a.candidate].fix == fix)
        return [one for one in own if one.outcome != "refused" and self.stands(one)]

    def misses(self, fix: str) -> int:
        return sum(attempt.outcome == "wrong" for attempt in self.attempts_on(fix))

    def wrong(self, candidate: Candidate, level: int) -> set[str]:
        """Collect the candidate's answers that were wrong in every challenge they could fit."""
        tried = [a for a in self.ledger.values() if (a.level, a.outcome) == (level, "wrong")]
        tried = list(filter(self.stands, tried))
        if level > 1:
            place = (candidate.challenge, candidate.track)
            return {a.value for a in tried if (a.challenge, a.track) == place}
        return {
            value
            for value in {a.value for a in tried} & {o.value for o in candidate.level(1).options}
            if self._homes(candidate, value) <= {a.challenge for a in tried if a.value == value}
        }

    def _homes(self, candidate: Candidate, location: str) -> set[str]:
        if candidate.challenge:
            return {candidate.challenge}
        return {one.id for one in self.challenges if one.tracks and fit(one, file_of(location))}

    def _put(self, candidate: Candidate) -> None:
        self.candidates[candidate.id] = candidate

    def _judge(self, candidate: Candidate, number: int) -> Candidate:
        level = candidate.level(number).judged(self.wrong(candidate, number))
        return candidate.with_level(number, level)

    def _ruled(self, rules: records.Rules) -> None:
        earlier, self._rules = self._rules, rules
        changed = [n for n in LEVELS if earlier and earlier.formats[n - 1] != rules.formats[n - 1]]
        for number in changed:
            for name, candidate in list(self.candidates.items()):
                level = candidate.level(number)
                if level.follows_ledger and level.sendable(self.wrong(candidate, number)):
                    self._rejudge(name, number, level)

    def _rejudge(self, name: str, number: int, level: Level) -> None:
        self._put(self._judge(self.candidates[name].with_level(number, level.revived()), number))

    def _share(self, source: Candidate, number: int, value: str, how: str) -> None:
        """Offer an origin or a class that holds for one part of a fix to its other parts."""
        for other in self.parts(source.fix) if number > 1 else ():
            level = other.level(number)
            is_open = other.id != source.id and level.follows_ledger
            if is_open and value not in self.wrong(other, number):
                why = f"{how} for {source.id}, a part of the same fix"
                self._rejudge(other.id, number, shared_with(level, value, why))

    def _listed(self, listed: records.Listed) -> None:
        self.commits |= dict.fromkeys(listed.commits)

    def _leased(self, lease: records.Lease) -> None:
        taken = set(lease.commits)
        for old in list(self.leases.values()):
            if old.job == lease.job and not taken.isdisjoint(old.commits):
                del self.leases[old.id]
        self.leases[lease.id] = lease
        for key in ((lease.job, commit) for commit in taken):
            self.unfinished[key] = self.unfinished.get(key, 0) + 1

    def _finish(self, name: str) -> None:
        lease = self.leases.pop(name)
        for commit in lease.commits:
            del self.unfinished[lease.job, commit]

    def _sifted(self, sifted: records.Sifted) -> None:
        self._finish(sifted.lease)
        for sift in sifted.results:
            self.sifted.add(sift.commit)
            if (sift.signal or sift.problem) and candidate_id(sift.commit) not in self.candidates:
                self._put(sifted_candidate(sift))

    def _rated(self, rated: records.Rated) -> None:
        self._finish(rated.lease)
        self.usage += rated.usage
        self.rating_usage += rated.usage
        ratings = {rating.commit: rating for rating in rated.ratings}
        self.rated.update(ratings)
        for candidate in list(self.candidates.values()):
            if rating := ratings.get(candidate.fix):
                signs = (*filter(None, [rating.why]), *candidate.signs)
                self._put(replace(candidate, signal=rating.signal, signs=signs))

    def _proposed(self, proposal: records.Proposal) -> None:
        fix = proposal.sift.commit
        self.proposals.setdefault(fix, []).append(proposal)
        self.requested.add(fix)
        candidate = self.candidates.get(candidate_id(fix)) or sifted_candidate(proposal.sift)
        self._put(replace(candidate, proposed_by=proposal.by))

    def _traced(self, traced: records.Traced) -> None:
        self._finish(traced.lease)
        self.traces += 1
        self.traced[traced.fix] = self.traces
        self.usage += traced.usage
        if traced.proposals == len(self.proposals.get(traced.fix, ())):
            self.requested.discard(traced.fix)
        is_investigated = traced.investigated is not None
        was_investigated = traced.fix in self.investigations
        if is_investigated:
            self.investigations.setdefault(traced.fix, []).append(traced)
        main = self.candidates[candidate_id(traced.fix)]
        for found in traced.faults:
            name = candidate_id(traced.fix, found.part)
            blank = replace(main, id=name, levels=(Level(),) * 3, challenge=None, track=None)
            self.candidates.setdefault(name, blank)
            for part in self.parts(traced.fix):
                # A copy that `approve` made carries on its original's track.
                if part.id == name or (part.id.startswith(f"{name}-r") and is_investigated):
                    self._put(
                        with_findings(part, found, self.wrong, is_investigated, was_investigated)
                    )
        for other in [c for c in self.parts(traced.fix) if c.pending]:
            for number in (n for n in LEVELS if other.level(n).state == "pending"):
                self._put(self._judge(self.candidates[other.id], number))

    def _reviewed(self, review: records.Review) -> None:
        self._put(candidate := self.after_review(review))
        if candidate.pending or review.action == "reopen":
            self.requested.add(candidate.fix)
        if review.option:
            self._share(candidate, review.level, review.option.value, "a person vouched for it")

    def after_review(self, review: records.Review) -> Candidate:
        """Return the candidate as this decision would leave it. Raises `IllegalMove`."""
        candidate = self.candidates[review.candidate]
        level = candidate.level(review.level)
        if review.copy:
            candidate, level = replace(candidate, id=review.copy), Level()
            for number in LEVELS[review.level :]:
                if candidate.level(number).state == "rejected":
                    candidate = candidate.with_level(number, Level())
        if review.option:
            level = replace(level, options=merged((review.option,), level.options))
            level = level.reach("ready", review.note)
        elif review.action == "reject":
            level = level.reach("rejected", review.note, review.grounds)
        else:
            level = level.reach("pending", review.note)
        return candidate.with_level(review.level, level)

    def _assigned(self, assigned: records.Assigned) -> None:
        candidate = self.candidates[assigned.candidate]
        self._put(replace(candidate, challenge=assigned.challenge, track=assigned.track))

    def _observed(self, look: records.Observed) -> None:
        self.look = look
        if look.snapshot:
            self.renews |= any(_has_regained(one, look.snapshot) for one in self.challenges)
            self.snapshots.append(look.snapshot)
        if look.mark == self.mark:
            for attempt in list(self.ledger.values()):
                if attempt.after is None and attempt.outcome != "unknown":
                    self._conclude(replace(attempt, after=len(self.snapshots) - 1))

    def _sending(self, sending: records.Sending) -> None:
        self.mark += 1
        sent = sending.submission
        self.ledger[sent.id] = SentAnswer(
            **vars(sent),
            candidate=sending.candidate,
            time=self._now,
            before=len(self.snapshots) - 1,
        )
        self.cursors[sent.id] = self.look.cursor if self.look else 0

    def _settled(self, settled: records.Settled) -> None:
        earlier, reconciled = self.ledger[settled.attempt], settled.source == "reconciled"
        self.mark += not reconciled
        attempt = replace(
            earlier,
            outcome=settled.outcome,
            source=settled.source,
            message=settled.message,
            track=(earlier.level == 1 and settled.track) or earlier.track,
            hold_until=self._now + settled.wait if settled.wait else 0.0,
            after=len(self.snapshots) - 1 if reconciled else None,
        )
        self._conclude(attempt)
        candidate = self.candidates[attempt.candidate]
        level = candidate.level(attempt.level)
        if level.final or (attempt.outcome, earlier.outcome) == ("refused", "unknown"):
            return
        if attempt.outcome == "accepted":
            self._put(candidate.with_level(attempt.level, level.reach("hit", attempt.value)))
            self._share(candidate, attempt.level, attempt.value, "the platform accepted it")
        elif attempt.outcome in ("duplicate", "unseen"):
            note = f"attempt {attempt.id} is {attempt.outcome}: {attempt.message}"
            self._put(candidate.with_level(attempt.level, level.reach("needs-review", note)))
        else:
            self._put(self._judge(candidate, attempt.level))

    def _conclude(self, attempt: SentAnswer) -> None:
        """Store an outcome, and tie an accepted answer's candidate to the track that it opened."""
        if attempt.outcome == "accepted":
            if attempt.track is None and attempt.after is not None:
                opened = self.advanced(attempt, self.snapshots[attempt.after])
                attempt = replace(attempt, track=opened[0] if len(opened) == 1 else None)
            candidate = self.candidates[attempt.candidate]
            track = attempt.track or candidate.track
            self._put(replace(candidate, challenge=attempt.challenge, track=track))
        self.ledger[attempt.id] = attempt

    def advanced(self, attempt: SentAnswer, later: Snapshot) -> list[str]:
        """List the tracks that passed the attempt's level since, except by a teammate's answer."""
        before = self.snapshots[attempt.before].challenge(attempt.challenge)
        after = later.challenge(attempt.challenge)
        theirs = {
            one.track
            for one in self.team.on(attempt.challenge)
            if (one.outcome, one.level) == ("accepted", attempt.level) and one.id != attempt.id
        }
        return [
            track.id
            for track in (after.tracks if after else ())
            if track.id not in theirs and attempt.track in (None, track.id)
            if before and (was := before.track(track.id)) and was.level < attempt.level
            if track.level >= attempt.level
        ]

    def _heard(self, heard: records.Heard) -> None:
        if heard.start == 0:
            self.team = TeamState()
        self.epoch, self.member, self.members = heard.epoch, heard.you, heard.members
        for update in heard.updates:
            self.team.take(update)


def _has_regained(before: Challenge, later: Snapshot) -> bool:
    after = later.challenge(before.id)
    if after is None or (after.tracks, after.cap) != (before.tracks, before.cap):
        return False
    return after.wrong < before.wrong
