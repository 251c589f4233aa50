"""Summarises a contest as frozen values: all that a person or a new agent needs to carry on."""

import time
from dataclasses import dataclass
from typing import get_args

from arena.contest.candidate import Candidate
from arena.contest.planning import Move, all_tries, assign, moves
from arena.contest.platform import Challenge
from arena.contest.records import Job, Rules
from arena.contest.scanning import leases
from arena.contest.state import SentAnswer, State
from arena.contest.strategy import ChallengeMatch, Strategy, Weight
from arena.contest.submission.refusals import Refusal, refusals
from arena.contest.team.progress import TeamView, team_view
from arena.core.budget import Usage


@dataclass(frozen=True)
class Held:
    """Holds the public part of a lease."""

    id: str
    worker: str
    job: Job
    commits: tuple[str, ...]
    until: float


@dataclass(frozen=True, kw_only=True)
class Coverage:
    commits: int
    sifted: int
    sifted_by_teammates: int
    unsifted: int
    # How many of them a model has read.
    rated: int
    traced: int
    waiting_for_trace: int
    leases: tuple[Held, ...]
    usage: Usage


@dataclass(frozen=True)
class Ranked:
    candidate: Candidate
    score: float
    assignment: ChallengeMatch


@dataclass(frozen=True)
class Queued:
    """Holds a next move, and what the gate would say to it as of the last snapshot."""

    move: Move
    refusals: tuple[Refusal, ...]


@dataclass(frozen=True, kw_only=True)
class Totals:
    tracks: int
    tracks_closed: int
    levels_accepted: int
    # Of this member's own answers.
    sent: int
    wasted: int


@dataclass(frozen=True, kw_only=True)
class Overview:
    rules: Rules
    tally: Totals
    coverage: Coverage
    challenges: tuple[Challenge, ...]
    # When the platform was last read, in seconds since 1970.
    observed: float | None
    candidates: tuple[Ranked, ...]
    queue: tuple[Queued, ...]
    ledger: tuple[SentAnswer, ...]
    strategy: tuple[Weight, ...]
    team: TeamView | None
    next_steps: tuple[str, ...]


def overview(state: State) -> Overview:
    strategy, now, tries = Strategy(state), time.time(), all_tries(state)
    shown = [
        Ranked(c, round(strategy.score(c), 4), assign(state, strategy, c, tries))
        for c in state.candidates.values()
        if c.level(1).state != "pending" or c.fix in state.traced or strategy.worth_tracing(c)
    ]
    shown.sort(key=lambda one: (one.candidate.level(1).state != "hit", -one.score))
    queue = tuple(Queued(m, tuple(refusals(state, m, now))) for m in moves(state, strategy))
    covered = coverage(state, strategy)
    return Overview(
        rules=state.rules,
        tally=tally(state),
        coverage=covered,
        challenges=state.challenges,
        observed=state.look.began if state.look else None,
        candidates=tuple(shown),
        queue=queue,
        ledger=tuple(state.ledger.values()),
        strategy=tuple(sorted(strategy.weights.values(), key=lambda weight: weight.on)),
        team=team_view(state.team, state.members, now) if state.rules.team else None,
        next_steps=tuple(_next_steps(state, covered, queue, shown)),
    )


def coverage(state: State, strategy: Strategy) -> Coverage:
    sifted, left = len(state.commits.keys() & state.sifted), len(leases.unsifted(state))
    live = [one for job in get_args(Job) for one in leases.live_leases(state, job)]
    return Coverage(
        commits=len(state.commits),
        sifted=sifted,
        sifted_by_teammates=len(state.commits) - sifted - left,
        unsifted=left,
        rated=len(state.rated),
        traced=len(state.traced),
        waiting_for_trace=len(leases.to_trace(state, strategy)),
        leases=tuple(Held(one.id, one.worker, one.job, one.commits, one.until) for one in live),
        usage=state.usage,
    )


def tally(state: State) -> Totals:
    tracks = [track for challenge in state.challenges for track in challenge.tracks]
    outcomes = [a.outcome for a in state.ledger.values() if a.outcome != "refused"]
    return Totals(
        tracks=len(tracks),
        tracks_closed=sum(track.closed for track in tracks),
        levels_accepted=sum(track.level for track in tracks),
        sent=len(outcomes),
        wasted=sum(outcome in ("wrong", "duplicate") for outcome in outcomes),
    )


def _next_steps(
    state: State, covered: Coverage, queue: tuple[Queued, ...], shown: list[Ranked]
) -> list[str]:
    steps = [
        f"`arena contest sync`, or else `resolve {a.id} OUTCOME`: that attempt is {a.outcome}"
        for a in state.ledger.values()
        if a.outcome in ("unknown", "unseen")
    ]
    if state.look is None:
        steps.append("`arena contest sync`: the platform has not been read")
    if covered.unsifted or covered.waiting_for_trace:
        left = f"{covered.unsifted} commit(s) to sift, {covered.waiting_for_trace} to trace"
        steps.append(f"`arena contest scan`: {left}")
    for move in [one.move for one in queue if not one.refusals][:3]:
        where = f"L{move.level} of {move.challenge}"
        steps.append(f"`arena contest submit {move.candidate}`: {move.value} for {where}")
    for one in [q for q in queue if [r.code for r in q.refusals] == ["unclear"]][:3]:
        steps.append(f"`arena contest show {one.move.candidate}`: {one.refusals[0].text}")
    if guesses := _guesses(state):
        steps.append(f"`arena contest play`: {guesses} unproven answer(s) could use spare attempts")
    stuck = [(r.candidate, r.candidate.first_unhit) for r in shown]
    stuck = [(c, n) for c, n in stuck if c.level(n).state == "needs-review" or _dead_end(c, n)]
    for candidate, number in stuck[:3]:
        steps.append(
            f"`arena contest show {candidate.id}`, then `approve` an answer or `reject`: "
            f"L{number} is {candidate.level(number).state}"
        )
    return steps


def _guesses(state: State) -> int:
    """Count the moves that only `play` would make, since their levels lack proof."""
    now = time.time()
    return sum(
        state.candidates[move.candidate].level(move.level).state != "ready"
        and not refusals(state, move, now, unproven=True)
        for move in moves(state, Strategy(state), unproven=True)
    )


def _dead_end(candidate: Candidate, number: int) -> bool:
    """Tell whether an opened track can go further only with a person's answer."""
    return number > 1 and candidate.level(number).state == "rejected"
