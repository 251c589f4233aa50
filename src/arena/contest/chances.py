"""Estimates the chance that each answer is right, and what sending it is expected to gain."""

from collections.abc import Collection, Sequence
from itertools import accumulate

from arena.contest.candidate import APPROVED, Candidate, Option
from arena.contest.strategy import Strategy

# Answers with their chances, likeliest first.
Ranking = list[tuple[float, Option]]

# How often the best line of the right fix is accepted.
BEST_LINE = 0.8
# A platform that turned down a line has mostly turned down its neighbours too.
NEAR, _NEAR_FACTOR = 3, 0.3
# Once two lines of a fix were wrong, its others seldom are right, even if it is the right fix.
_THIRD_LINE = 0.25
# The belief that the right origin or class is none of those listed.
_UNLISTED = 0.1
# What a level is worth on its own, where a closed track is worth 1.
_LEVEL = 0.05
# Looking further ahead than this many wrong answers changes no order.
_HORIZON = 20


def of_lines(
    belief: float, options: Sequence[Option], wrong: Collection[str], misses: int
) -> Ranking:
    """Rank the lines of a candidate that is one of the challenge's faults with `belief`.

    `wrong` holds the lines that the challenge turned down, of which `misses` were its own.
    """
    belief *= _THIRD_LINE if misses > 1 else 1.0
    best = max((option.confidence for option in options), default=0.0) or 1.0

    def chance(option: Option) -> float:
        if option.evidence.startswith(APPROVED):
            return 1.0
        near = _NEAR_FACTOR if any(is_near(option.value, other) for other in wrong) else 1.0
        return belief * BEST_LINE * near * (1 + option.confidence / best) / 2

    return _ranked([(chance(option), option) for option in options])


def of_answers(strategy: Strategy, candidate: Candidate, options: Sequence[Option]) -> Ranking:
    """Rank the origins or classes that are left, which share the belief of those ruled out."""
    weights = [one.confidence * strategy.of_answer(candidate, one.value) for one in options]
    total = _UNLISTED + sum(weights)
    return _ranked([(weight / total, one) for weight, one in zip(weights, options, strict=True)])


def line_gain(chance: float, later: Sequence[Ranking], spare: int | None) -> float:
    """Rate a line by the tracks that it closes for each wrong answer that it leads to."""
    return max(
        chance * (closed + _LEVEL) / (1 - chance + chance * cost + _LEVEL)
        for closed, cost in _prospects(later, spare)
    )


def answer_gain(levels: Sequence[Ranking], spare: int | None) -> float:
    """Rate the next answer of an open track in the same unit, given its remaining levels."""
    level = _LEVEL * levels[0][0][0]
    return max((closed + level) / (cost + _LEVEL) for closed, cost in _prospects(levels, spare))


def is_near(location: str, other: str) -> bool:
    (path, _, line), (other_path, _, other_line) = location.rpartition(":"), other.rpartition(":")
    return (
        path == other_path and other_line.isdecimal() and abs(int(line) - int(other_line)) <= NEAR
    )


def _prospects(levels: Sequence[Ranking], spare: int | None) -> list[tuple[float, float]]:
    """For giving up after 1, 2, ... wrong answers: the chance to close, and the mean cost."""
    horizon = _HORIZON if spare is None else min(max(spare, 1), _HORIZON)
    # exactly[n] is the chance that the track closes after exactly n wrong answers.
    exactly = [1.0] + [0.0] * (horizon - 1)
    for ranking in levels:
        exactly = [
            sum(chance * exactly[n - at] for at, (chance, _) in enumerate(ranking[: n + 1]))
            for n in range(horizon)
        ]
    closed = list(accumulate(exactly))
    return list(zip(closed, accumulate(1 - chance for chance in closed), strict=True))


def _ranked(ranking: Ranking) -> Ranking:
    return sorted(ranking, key=lambda pair: (-pair[0], not pair[1].proven))
