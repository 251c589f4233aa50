"""Leases commits to workers. A lease is one step of the journal, so no two workers share one."""

import os
import secrets
import socket
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from arena.contest.planning import wants_lines
from arena.contest.records import Job, Lease
from arena.contest.state import State
from arena.contest.store import Contest
from arena.contest.strategy import Strategy
from arena.contest.team.client import TeamClient
from arena.contest.team_state import commit_key

# The cheap sift is sure of a signal this high, and of none at all.
_SURE = 0.9
_RATED_TOGETHER = 25
# A claim with less than this left is renewed before it is used.
_MARGIN = 60.0


@dataclass(frozen=True, kw_only=True)
class LeaseTerms:
    jobs: tuple[Job, ...] = ("sift", "rate", "trace")
    # Commits to a sifting lease. A tracing lease holds one.
    size: int = 100
    seconds: float = 900.0
    # Trace no more once the contest has had this many traces.
    most_traces: int | None = None
    # Trace only what could open a track of a challenge that has attempts to spare.
    useful_only: bool = False
    # If given, trace just these: each once more, unless it has had a trace after the `since`-th.
    fixes: tuple[str, ...] = ()
    since: int = 0


def take(contest: Contest, team: TeamClient | None, worker: str, terms: LeaseTerms) -> Lease | None:
    """Lease the next batch, or None if nothing is free. A worker may retake its own lease."""
    online = team is not None and not team.resting and team.sync()

    def choose(state: State) -> Lease | None:
        if "sift" in terms.jobs and (commits := _siftable(state, team, online, worker)):
            return _lease(worker, "sift", commits[: terms.size], terms)
        if "rate" in terms.jobs and (commits := _next_to_rate(state, worker)):
            return _lease(worker, "rate", commits, terms)
        if "trace" in terms.jobs and (fix := _next_trace(state, worker, terms)):
            return _lease(worker, "trace", [fix], terms)
        return None

    asked: set[str] = set()
    while True:
        wanted = []
        if team and online and "sift" in terms.jobs:
            free = _to_claim(contest.read(), team.now, worker, terms.size)
            wanted = [key for key in free if key not in asked]
            asked.update(wanted)
            online = team.sync(claim=wanted) if wanted else True
        # A teammate, or a worker beside this one, may have been quicker to what was claimed.
        if (lease := contest.record(choose)) or not (wanted and online):
            return lease


def live_leases(state: State, job: Job, apart_from: str = "") -> list[Lease]:
    now = time.time()
    held = (one for one in state.leases.values() if one.job == job and one.worker != apart_from)
    return [lease for lease in held if lease.until > now and not _dead(lease)]


def unsifted(state: State) -> list[str]:
    """List the commits that neither this member nor a teammate has sifted."""
    theirs = state.team.scanned
    return [
        commit
        for commit in state.commits
        if commit not in state.sifted and theirs.get(commit_key(commit)) in (None, state.member)
    ]


def to_trace(state: State, strategy: Strategy, useful_only: bool = False) -> list[str]:
    """List the fixes that wait for a trace: those asked for, then those that could open a track."""
    wanting = {challenge.id for challenge in state.challenges if wants_lines(state, challenge)}
    ranked = []
    for candidate in state.candidates.values():
        asked = candidate.fix in state.requested
        if asked or (candidate.pending and strategy.worth_tracing(candidate)):
            useful = not wanting.isdisjoint(strategy.fits(candidate))
            if asked or useful or not useful_only:
                ranked.append((asked, useful, strategy.score(candidate), candidate.fix))
    return list(dict.fromkeys(fix for *_, fix in sorted(ranked, reverse=True)))


def to_rate(state: State) -> list[str]:
    """List the commits that the sift is unsure of and that could open a track, likeliest first."""
    strategy = Strategy(state)
    wanting = {challenge.id for challenge in state.challenges if wants_lines(state, challenge)}
    unsure = [
        candidate
        for candidate in state.candidates.values()
        if 0 < candidate.signal < _SURE and candidate.fix not in state.rated
        if not (candidate.level(1).final or candidate.proposed_by)
        if not wanting.isdisjoint(strategy.fits(candidate))
    ]
    return list(dict.fromkeys(c.fix for c in sorted(unsure, key=strategy.score, reverse=True)))


def waiting(state: State, terms: LeaseTerms) -> list[str]:
    """List the fixes that the terms let a worker trace, best first."""
    if terms.fixes:
        return [fix for fix in terms.fixes if state.traced.get(fix, 0) <= terms.since]
    return to_trace(state, Strategy(state), terms.useful_only)


def _next_to_rate(state: State, worker: str) -> list[str]:
    held = _held(state, "rate", worker)
    return [fix for fix in to_rate(state) if fix not in held][:_RATED_TOGETHER]


def _next_trace(state: State, worker: str, terms: LeaseTerms) -> str | None:
    held = _held(state, "trace", worker)
    if terms.most_traces is not None and state.traces + len(held) >= terms.most_traces:
        return None
    return next((fix for fix in waiting(state, terms) if fix not in held), None)


def _siftable(state: State, team: TeamClient | None, online: bool, worker: str) -> list[str]:
    held = _held(state, "sift", worker)
    if team is None:
        return [c for c in state.commits if c not in state.sifted and c not in held]

    def ours(commit: str) -> bool:
        key = commit_key(commit)
        holder = state.team.holder(key, team.now) or state.team.scanned.get(key)
        # With the server down, the members keep apart by a split that each can work out alone.
        return holder == state.member if holder else not online and _is_share(state, commit)

    return [commit for commit in unsifted(state) if commit not in held and ours(commit)]


def _to_claim(state: State, now: float, worker: str, size: int) -> list[str]:
    """Choose commits to claim: this member's whole share, in case of an outage, then free ones."""
    held, wanted, spare, stocked = _held(state, "sift", worker), [], [], False
    for commit in unsifted(state):
        key = commit_key(commit)
        holder = state.team.holder(key, now)
        if key in state.team.scanned or holder not in (None, state.member):
            continue
        stocked |= commit not in held and (holder is not None or _is_share(state, commit))
        if holder and state.team.holder(key, now + _MARGIN):
            continue
        if holder or _is_share(state, commit):
            wanted.append(key)
        elif commit not in held:
            spare.append(key)
    return wanted if stocked else wanted + spare[:size]


def _is_share(state: State, commit: str) -> bool:
    members = state.members
    return not members or members[int(commit[:8], 16) % len(members)] == state.member


def _held(state: State, job: Job, worker: str) -> Collection[str]:
    return {commit for lease in live_leases(state, job, worker) for commit in lease.commits}


def _lease(worker: str, job: Job, commits: list[str], terms: LeaseTerms) -> Lease:
    return Lease(
        id=secrets.token_hex(6),
        worker=worker,
        job=job,
        commits=tuple(commits),
        until=time.time() + terms.seconds,
        machine=_machine(),
        pid=os.getpid(),
    )


def _machine() -> str:
    """Identify the host and its PID namespace, since containers may share a host's name."""
    space = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {space.readlink() if space.is_symlink() else ''}"


def _dead(lease: Lease) -> bool:
    if lease.machine != _machine():
        return False
    try:
        os.kill(lease.pid, 0)
        # A killed process that nobody has waited for still answers signals.
        status = Path(f"/proc/{lease.pid}/stat").read_bytes()
    except ProcessLookupError:
        return True
    except OSError:
        return False
    return status.rpartition(b")")[2].split()[:1] == [b"Z"]
