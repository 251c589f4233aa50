"""Fitting the ranker: a softmax over each fix's candidates, by Newton's method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arena.history.rank import Weights, scaled

Floats = NDArray[np.float64]

PENALTY = 8.0
BLEND_PENALTY = 2.0
# What the fit starts from and is drawn to. Writing the code is evidence, whatever the noise in a
# few hundred fixes says, and a fix that reverts a commit is too rare among them to be learnt.
PRIOR = {"reverted": 6.0} | dict.fromkeys(
    ("by born", "by tokens", "by edit", "by first", "by added", "by alike", "of fault", "close"),
    0.4,
)
_ROLES = ("fault", "told", "near", "uses", "scope", "header", "body")
_MARKS = ("blame", "last", "edit", "arrived", "born", "tokens", "risky")


@dataclass(frozen=True)
class Example:
    source: str
    # Cases with one origin stay in one fold.
    origin: str
    vulnerability: bool
    traits: dict[str, float]
    rows: list[dict[str, float]]
    right: list[bool]

    @cached_property
    def table(self) -> tuple[list[str], Floats]:
        terms = list(map(scaled, self.rows))
        names = sorted({name for row in terms for name in row})
        return names, np.array([[row.get(name, 0) for name in names] for row in terms])


def factors(name: str) -> dict[str, float]:
    """`near_born` weighs `near` plus `born`, which leaves half as many numbers to learn."""
    kind, _, mark = name.rpartition("_")
    if kind in _ROLES and mark in _MARKS:
        return {f"of {kind}": 1 / 3, f"by {mark}": 1 / 3}
    if kind and mark in ("first", "added", "alike", "early", "mention"):
        return {f"of {kind}": 1 / 2, f"by {mark}": 1 / 2}
    return {f"by {mark}": 1 / 3} if mark in ("before", "starts", "tips") else {name: 1}


def fit(examples: Sequence[Example]) -> Weights:
    """The weights and their blend are fitted in turn, each with the other held still."""
    usable = [example for example in examples if any(example.right)]
    names = sorted({name for example in usable for name in example.table[0]})
    parts = sorted({part for name in names for part in factors(name)})
    sharing = np.array([[factors(name).get(part, 0) for part in parts] for name in names])
    places = {name: place for place, name in enumerate(names)}
    table = np.vstack([e.table[1] @ sharing[[places[n] for n in e.table[0]]] for e in usable])
    kinds = sorted(usable[0].traits)
    traits = np.array([[example.traits[kind] for kind in kinds] for example in usable])
    choices = _Choices(usable)
    first = blend = _tell_vulnerabilities(traits, [example.vulnerability for example in usable])
    prior = weights = np.array([PRIOR.get(part, 0.0) for part in parts] + [0.0] * len(parts))
    for _ in range(3):
        leaning = _sigmoid(traits @ blend)[choices.owner] - 0.5
        both = np.hstack([table, table * leaning[:, None]])
        weights = _fit_weights(choices, both, weights, prior)
        middle, slope = np.split(weights, 2)
        blend = _fit_blend(choices, traits, table @ middle, table @ slope, blend, first)
    return Weights(
        round(len(usable) / len(examples), 3),
        _named(kinds, blend),
        _named(names, sharing @ (middle - slope / 2)),
        _named(names, sharing @ (middle + slope / 2)),
    )


class _Choices:
    """All the candidates of all the fixes, in one column."""

    def __init__(self, examples: Sequence[Example]) -> None:
        sizes = [len(example.rows) for example in examples]
        self.starts = np.cumsum([0, *sizes[:-1]])
        self.owner = np.repeat(np.arange(len(sizes)), sizes)
        self.truth = np.concatenate([np.array(e.right) / sum(e.right) for e in examples])

    def derivatives(self, scores: Floats, table: Floats) -> tuple[Floats, Floats]:
        """The loss's slope and curvature, where `table` says how the scores move."""
        odds = np.exp(scores - np.maximum.reduceat(scores, self.starts)[self.owner])
        chance = odds / np.add.reduceat(odds, self.starts)[self.owner]
        means = np.add.reduceat(table * chance[:, None], self.starts)
        spread = table * np.sqrt(chance)[:, None]
        curve = spread.T @ spread - means.T @ means
        return table.T @ (chance - self.truth), curve


def _fit_weights(choices: _Choices, table: Floats, weights: Floats, prior: Floats) -> Floats:
    for _ in range(30):
        slope, curve = choices.derivatives(table @ weights, table)
        curve += PENALTY * np.eye(len(weights))
        step = np.linalg.solve(curve, slope + PENALTY * (weights - prior))
        # A full step from far away overshoots.
        weights = weights - step / max(1, np.sqrt(step @ curve @ step / len(choices.starts)) / 0.75)
        if np.abs(step).max() < 0.03:
            break
    return weights


def _fit_blend(
    choices: _Choices, traits: Floats, middle: Floats, lean: Floats, blend: Floats, first: Floats
) -> Floats:
    rows = traits[choices.owner]
    for _ in range(8):
        leaning = _sigmoid(rows @ blend)
        moves = rows * (lean * leaning * (1 - leaning))[:, None]
        slope, curve = choices.derivatives(middle + (leaning - 0.5) * lean, moves)
        curve += BLEND_PENALTY * np.eye(len(blend))
        blend = blend - np.linalg.solve(curve, slope + BLEND_PENALTY * (blend - first)) / 2
    return blend


def _tell_vulnerabilities(traits: Floats, labels: list[bool]) -> Floats:
    """The blend to start from: logistic regression, in which both kinds weigh the same."""
    truth = np.array(labels, float)
    counts = np.where(truth > 0, 1, truth.sum() / (1 - truth).sum())
    weights = np.zeros(traits.shape[1])
    for _ in range(20):
        chance = _sigmoid(traits @ weights)
        curve = (traits.T * counts * chance * (1 - chance)) @ traits + 0.3 * np.eye(len(weights))
        weights -= np.linalg.solve(curve, traits.T @ (counts * (chance - truth)) + 0.3 * weights)
    return weights


def _sigmoid(values: Floats) -> Floats:
    return 1 / (1 + np.exp(-values))


def _named(names: list[str], values: Floats) -> dict[str, float]:
    return dict(zip(names, values.round(3).tolist(), strict=True))
