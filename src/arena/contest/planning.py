"""Plans what each candidate would send next, and rates how likely that is to be accepted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from arena.contest.answers import formatted
from arena.contest.candidate import Candidate, Option, file_of
from arena.contest.fit import fit
from arena.contest.platform import Challenge
from arena.contest.state import State
from arena.contest.strategy import ChallengeMatch, Strategy
from arena.contest.team_state import Try

# A platform that turned down a line has mostly turned down its neighbours too.
_NEAR, _NEAR_FACTOR = 3, 0.3
# The belief that the right origin or class is none of those listed.
_UNLISTED = 0.1
# An opened track's fault is certain, and a new line may spend the attempts that it needs.
_NEW_TRACK = 0.25


@dataclass(frozen=True, kw_only=True)
class Move:
    """Describes a possible submission. An unclear field is None, and the gate refuses it."""

    candidate: str
    level: int
    challenge: str | None
    track: str | None
    value: str | None
    proven: bool
    # It orders moves, and is no probability.
    chance: float
    why: str


def plan(state: State, strategy: Strategy, candidate: Candidate, level: int | None = None) -> Move:
    tries = all_tries(state)
    assignment = assign(state, strategy, candidate, tries)
    challenge = state.challenge(assignment.challenge)
    number = level or _next_level(candidate, challenge)
    track = candidate.track or (_only_track(challenge, number) if challenge else None)
    spent = _spent(state, assignment.challenge or "", track, candidate, number)
    own = candidate.level(number)
    if number == 1 and challenge and not candidate.challenge:
        inside = tuple(o for o in own.options if fit(challenge, file_of(o.value)))
        own = replace(own, options=inside)
    options = [] if own.state == "hit" else own.sendable(spent)
    wrong = [t.value for t in tries if (t.challenge, t.outcome) == (assignment.challenge, "wrong")]

    def chance(option: Option) -> float:
        if number > 1:
            # What was ruled out leaves its belief to the rest.
            left = _UNLISTED + sum(o.confidence for o in own.options if o.value not in spent)
            return option.confidence / left * strategy.factor(f"answer {option.value}")
        near = _NEAR_FACTOR if any(_near(option.value, other) for other in wrong) else 1.0
        belief = strategy.score(candidate) * assignment.share * candidate.share**0.5
        return float(belief * near * (1 + option.confidence) / 2)

    # With nothing to send, the best of the rest is shown, so that the refusal can name it.
    rest = sorted(own.options, key=lambda option: (option.value in spent) != (own.state == "hit"))
    best = max(options, key=chance) if options else next(iter(rest), None)
    return Move(
        candidate=candidate.id,
        level=number,
        challenge=assignment.challenge,
        track=track,
        value=best.value if best else None,
        proven=best is not None and (best in options or (best.proven and best.value in spent)),
        chance=round(min(chance(best), 1.0), 4) if best and options else 0.0,
        why=assignment.why,
    )


def moves(state: State, strategy: Strategy) -> list[Move]:
    """List the next move of each candidate whose next level is ready, best first."""
    live = [c for c in state.candidates.values() if any(v.state == "ready" for v in c.levels)]
    planned = [plan(state, strategy, candidate) for candidate in live]
    ready = [m for m in planned if state.candidates[m.candidate].level(m.level).state == "ready"]
    return sorted(
        ready, key=lambda m: (-m.chance * (_NEW_TRACK if m.level == 1 else 1), m.candidate)
    )


def assign(
    state: State, strategy: Strategy, candidate: Candidate, tries: Sequence[Try]
) -> ChallengeMatch:
    """Choose a candidate's challenge, passing over any that rejected all of its lines."""
    lines = {option.value for option in candidate.level(1).options}
    wrong: dict[str, set[str]] = {}
    for one in tries:
        if one.outcome == "wrong" and one.value in lines:
            wrong.setdefault(one.challenge, set()).add(one.value)

    def has_more(name: str) -> bool:
        challenge = state.challenge(name)
        left = [line for line in lines - wrong[name] if challenge and fit(challenge, file_of(line))]
        return any(o.proven and o.value in left for o in candidate.level(1).options)

    tried_out = frozenset(name for name in wrong if not has_more(name))
    assignment = strategy.assign(candidate, tried_out)
    return assignment if assignment.challenge or not tried_out else strategy.assign(candidate)


def all_tries(state: State) -> list[Try]:
    """List the team's tries and the ledger. For an own attempt, the ledger is more recent."""
    theirs = [one for one in state.team.tries.values() if one.id not in state.ledger]
    return [*theirs, *state.ledger.values()]


def is_repeat(
    state: State, one: Try, challenge: str, track: str | None, level: int, value: str
) -> bool:
    """Tell whether an answer was tried. Under a format like `{file}`, two values may be one."""
    if not one.repeats(challenge, track, level, one.value):
        return False
    template = state.rules.formats[level - 1]
    return formatted(template, level, one.value) == formatted(template, level, value)


def attempts_left(challenge: Challenge, tries: Sequence[Try]) -> int | None:
    """Count the attempts left, taking an answer of unknown outcome for a wrong one."""
    if challenge.cap is None:
        return None
    unsure = sum((one.challenge, one.outcome) == (challenge.id, "unknown") for one in tries)
    return max(challenge.cap - challenge.wrong - unsure, 0)


def wants_lines(state: State, challenge: Challenge) -> bool:
    """Tell whether a new candidate could still open a track of this challenge."""
    left = attempts_left(challenge, ())
    unopened = any(track.level == 0 for track in challenge.tracks)
    return unopened and (left is None or left > state.rules.reserve)


def _next_level(candidate: Candidate, challenge: Challenge | None) -> int:
    if challenge and (track := challenge.track(candidate.track)):
        return min(track.level + 1, track.levels, 3)
    return next((n for n in (1, 2) if candidate.level(n).state != "hit"), 3)


def _only_track(challenge: Challenge, level: int) -> str | None:
    """Find the one track that can take a line. Later levels use the candidate's own track."""
    unopened = [track.id for track in challenge.tracks if track.level == 0]
    if level > 1:
        return None
    if challenge.active in unopened:
        return challenge.active
    return unopened[0] if len(unopened) == 1 else None


def _spent(
    state: State, challenge: str, track: str | None, candidate: Candidate, level: int
) -> set[str]:
    values = [option.value for option in candidate.level(level).options]
    known = [
        (value, one.outcome)
        for one in all_tries(state)
        for value in values
        if is_repeat(state, one, challenge, track, level, value)
    ]
    # Once one of its lines is in doubt or has hit, its others would only repeat that.
    if level == 1 and any(outcome in ("accepted", "duplicate", "unknown") for _, outcome in known):
        return set(values)
    return {value for value, _ in known}


def _near(location: str, other: str) -> bool:
    (path, _, line), (other_path, _, other_line) = location.rpartition(":"), other.rpartition(":")
    return (
        path == other_path and other_line.isdecimal() and abs(int(line) - int(other_line)) <= _NEAR
    )
