"""Plans what each candidate would send next, and orders the moves by their expected gain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from arena.contest import chances
from arena.contest.candidate import LEVELS, Candidate, Level, file_of
from arena.contest.fit import fit
from arena.contest.platform import Challenge
from arena.contest.state import State
from arena.contest.strategy import ChallengeMatch, Strategy
from arena.contest.team_state import Try


@dataclass(frozen=True, kw_only=True)
class Move:
    """Describes a possible submission. An unclear field is None, and the gate refuses it."""

    candidate: str
    level: int
    challenge: str | None
    track: str | None
    value: str | None
    proven: bool
    # An estimate that the answer is accepted. It is 0 if the level has none left to send.
    chance: float
    # The tracks that it is expected to close for each wrong answer that it leads to.
    gain: float = 0.0
    why: str


def plan(state: State, strategy: Strategy, candidate: Candidate, level: int | None = None) -> Move:
    assignment = assign(state, strategy, candidate, all_tries(state))
    challenge = state.challenge(assignment.challenge)
    number = level or next_level(candidate, challenge)
    track = candidate.track or (_only_track(challenge, number) if challenge else None)
    spent = _spent(state, assignment.challenge or "", track, candidate, number)
    own = _in_scope(candidate, challenge) if number == 1 else candidate.level(number)
    options = [] if own.state == "hit" else own.sendable(spent)
    if number > 1:
        ranking = chances.of_answers(strategy, candidate, options)
    else:
        belief = strategy.belief(candidate, challenge) if challenge else 0.0
        wrong = _wrong_lines(state, assignment.challenge)
        misses = sum(option.value in wrong for option in own.options)
        ranking = chances.of_lines(belief, options, wrong, misses)
    # With nothing to send, the best of the rest is shown, so that the refusal can name it.
    rest = sorted(own.options, key=lambda option: (option.value in spent) != (own.state == "hit"))
    chance, best = ranking[0] if ranking else (0.0, next(iter(rest), None))
    move = Move(
        candidate=candidate.id,
        level=number,
        challenge=assignment.challenge,
        track=track,
        value=best.value if best else None,
        proven=best is not None and best.proven,
        chance=round(chance, 4),
        why=assignment.why,
    )
    if not (ranking and challenge):
        return move
    return replace(move, gain=round(_gain(state, strategy, move, challenge, ranking), 4))


def moves(state: State, strategy: Strategy, *, unproven: bool = False) -> list[Move]:
    """List the next move of each candidate whose next level is ready, best first.

    With `unproven`, a level that only lacks proof counts as ready.
    """
    live = [c for c in state.candidates.values() if any(v.is_open(unproven) for v in c.levels)]
    planned = [plan(state, strategy, candidate) for candidate in live]
    ready = [m for m in planned if state.candidates[m.candidate].level(m.level).is_open(unproven)]
    return sorted(ready, key=lambda m: (-m.gain, -m.chance, m.candidate))


def assign(
    state: State, strategy: Strategy, candidate: Candidate, tries: Sequence[Try]
) -> ChallengeMatch:
    """Choose a candidate's challenge, passing over any that can take none of its lines."""
    lines = {option.value for option in candidate.level(1).options}
    wrong: dict[str, set[str]] = {}
    for one in tries:
        if one.outcome == "wrong" and one.value in lines and state.stands(one):
            wrong.setdefault(one.challenge, set()).add(one.value)

    def has_more(name: str) -> bool:
        challenge = state.challenge(name)
        left = [line for line in lines - wrong[name] if challenge and fit(challenge, file_of(line))]
        return any(option.value in left for option in candidate.level(1).sendable(()))

    tried_out = frozenset(name for name in wrong if not has_more(name))
    full = frozenset(one.id for one in state.challenges if all(t.level for t in one.tracks))
    assignment = strategy.assign(candidate, tried_out | full)
    return assignment if assignment.challenge else strategy.assign(candidate)


def all_tries(state: State) -> list[Try]:
    """List the team's tries and the ledger. For an own attempt, the ledger is more recent."""
    theirs = [one for one in state.team.tries.values() if one.id not in state.ledger]
    return [*theirs, *state.ledger.values()]


def is_repeat(
    state: State, one: Try, challenge: str, track: str | None, level: int, value: str
) -> bool:
    """Tell whether an answer was tried. Under a format like `{file}`, two values may be one."""
    if not one.was_sent_to(challenge, track, level):
        return False
    answer = state.answer(level, value)
    return one.covers(value, answer) if one.answer else state.answer(level, one.value) == answer


def attempts_left(challenge: Challenge, tries: Sequence[Try]) -> int | None:
    """Count the attempts left, taking an answer of unknown outcome for a wrong one."""
    if challenge.cap is None:
        return None
    unsure = sum((one.challenge, one.outcome) == (challenge.id, "unknown") for one in tries)
    return max(challenge.cap - challenge.wrong - unsure, 0)


def wants_lines(state: State, challenge: Challenge) -> bool:
    """Tell whether a new candidate could still open a track of this challenge."""
    return any(track.level == 0 for track in challenge.tracks) and spare(state, challenge) != 0


def spare(state: State, challenge: Challenge) -> int | None:
    """Count the wrong answers that a challenge can take before the reserve. None for no limit."""
    left = attempts_left(challenge, ())
    return None if left is None else max(left - state.rules.reserve, 0)


def cooldown(state: State, challenge: Challenge, now: float) -> float:
    holds = (a.hold_until - now for a in state.ledger.values() if a.challenge == challenge.id)
    return max([challenge.cooldown, *holds])


def regains_attempts(state: State, challenge: Challenge) -> bool:
    """Tell whether waiting is known to bring a challenge's attempts back above the reserve."""
    # A platform that names a time to try again after the last attempt will give some back.
    # That holds until a look from after that time shows otherwise.
    seen = state.look.began if state.look else 0.0
    is_promised = attempts_left(challenge, ()) == 0 and cooldown(state, challenge, seen) > 0
    return (state.renews or is_promised) and (challenge.cap or 0) > state.rules.reserve


def next_level(candidate: Candidate, challenge: Challenge | None) -> int:
    if challenge and (track := challenge.track(candidate.track)):
        return min(track.level + 1, track.levels, 3)
    return candidate.first_unhit


def _gain(
    state: State, strategy: Strategy, move: Move, challenge: Challenge, ranking: chances.Ranking
) -> float:
    candidate, track = state.candidates[move.candidate], challenge.track(move.track)
    last = track.levels if track else max((one.levels for one in challenge.tracks), default=0)
    later = [
        chances.of_answers(strategy, candidate, candidate.level(number).sendable(()))
        for number in LEVELS[move.level : last]
    ]
    if move.level == 1:
        return chances.line_gain(move.chance, later, spare(state, challenge))
    return chances.answer_gain([ranking, *later], spare(state, challenge))


def _in_scope(candidate: Candidate, challenge: Challenge | None) -> Level:
    level = candidate.level(1)
    if challenge is None or candidate.challenge:
        return level
    return replace(
        level, options=tuple(o for o in level.options if fit(challenge, file_of(o.value)))
    )


def _wrong_lines(state: State, challenge: str | None) -> list[str]:
    there = (one for one in all_tries(state) if (one.challenge, one.level) == (challenge, 1))
    return [one.value for one in there if one.outcome == "wrong" and state.stands(one)]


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
        if one.challenge == challenge
        for value in values
        if is_repeat(state, one, challenge, track, level, value)
    ]
    # Once one of its lines is in doubt or has hit, its others would only repeat that.
    if level == 1 and any(outcome in ("accepted", "duplicate", "unknown") for _, outcome in known):
        return set(values)
    return {value for value, _ in known}
