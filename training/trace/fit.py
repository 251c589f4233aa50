"""Fitting the ranker: a mixture of two softmaxes over each fix's candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arena.trace.rank import Weights, scaled

Floats = NDArray[np.float64]

PENALTY = 20.0
# Holds each of the two models near the joint fit that it starts from.
TIE = 12.0
ROUNDS = 4
# Vulnerabilities are a tenth of the cases, and would otherwise be drowned out.
VULNERABILITY_COUNTS = 4.0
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
    """One joint fit, from which the two models part by expectation maximisation."""
    usable = [example for example in examples if any(example.right)]
    names = sorted({name for example in usable for name in example.table[0]})
    parts = sorted({part for name in names for part in factors(name)})
    sharing = np.array([[factors(name).get(part, 0) for part in parts] for name in names])
    places = {name: place for place, name in enumerate(names)}
    table = np.vstack([e.table[1] @ sharing[[places[n] for n in e.table[0]]] for e in usable])
    kinds = sorted(usable[0].traits)
    traits = np.array([[example.traits[kind] for kind in kinds] for example in usable])
    choices = _Choices(usable)
    blend = _tell_vulnerabilities(traits, [example.vulnerability for example in usable])
    leaning = _sigmoid(traits @ blend)
    counts = np.array([VULNERABILITY_COUNTS if e.vulnerability else 1 for e in usable])
    prior = np.array([PRIOR.get(part, 0.0) for part in parts] + [0.0] * len(parts))
    both = np.hstack([table, table * (leaning - 0.5)[choices.owner, None]])
    middle, slope = np.split(_fit_jointly(choices, both, counts, prior), 2)
    slip, gap = starts = middle - slope / 2, middle + slope / 2
    for _ in range(ROUNDS):
        as_gap = leaning * choices.of_truth(table @ gap)
        share = as_gap / (as_gap + (1 - leaning) * choices.of_truth(table @ slip))
        slip = slip - choices.step(table, counts * (1 - share), slip, starts[0], TIE)
        gap = gap - choices.step(table, counts * share, gap, starts[1], TIE)
    return Weights(
        round(len(usable) / len(examples), 3),
        _named(kinds, blend),
        _named(names, sharing @ slip),
        _named(names, sharing @ gap),
    )


class _Choices:
    """All the candidates of all the fixes, in one column."""

    def __init__(self, examples: Sequence[Example]) -> None:
        sizes = [len(example.rows) for example in examples]
        self.starts = np.cumsum([0, *sizes[:-1]])
        self.owner = np.repeat(np.arange(len(sizes)), sizes)
        self.truth = np.concatenate([np.array(e.right) / sum(e.right) for e in examples])

    def chances(self, scores: Floats) -> Floats:
        odds: Floats = np.exp(scores - np.maximum.reduceat(scores, self.starts)[self.owner])
        return odds / np.add.reduceat(odds, self.starts)[self.owner]

    def of_truth(self, scores: Floats) -> Floats:
        """For each fix, the chance that these scores give to its origin."""
        return np.add.reduceat(self.chances(scores) * (self.truth > 0), self.starts) + 1e-9

    def step(
        self, table: Floats, counts: Floats, weights: Floats, prior: Floats, penalty: float
    ) -> Floats:
        """What Newton's method takes off the weights. `counts` says how much each fix counts."""
        chance, each = self.chances(table @ weights), counts[self.owner]
        means = np.add.reduceat(table * chance[:, None], self.starts) * np.sqrt(counts)[:, None]
        spread = table * np.sqrt(chance * each)[:, None]
        curve = spread.T @ spread - means.T @ means + penalty * np.eye(len(weights))
        slope = table.T @ ((chance - self.truth) * each) + penalty * (weights - prior)
        step = np.linalg.solve(curve, slope).astype(np.float64)
        # A full step from far away overshoots.
        return step / max(1, float(np.sqrt(step @ curve @ step / len(counts))) / 0.75)


def _fit_jointly(choices: _Choices, table: Floats, counts: Floats, prior: Floats) -> Floats:
    weights = prior
    for _ in range(30):
        step = choices.step(table, counts, weights, prior, PENALTY)
        weights = weights - step
        if np.abs(step).max() < 0.03:
            break
    return weights


def _tell_vulnerabilities(traits: Floats, labels: list[bool]) -> Floats:
    """The blend: logistic regression, in which both kinds weigh the same."""
    truth = np.array(labels, float)
    counts = np.where(truth > 0, 1, truth.sum() / (1 - truth).sum())
    weights = np.zeros(traits.shape[1])
    for _ in range(20):
        chance = _sigmoid(traits @ weights)
        curve = (traits.T * counts * chance * (1 - chance)) @ traits + 0.3 * np.eye(len(weights))
        weights -= np.linalg.solve(curve, traits.T @ (counts * (chance - truth)) + 0.3 * weights)
    return weights


def _sigmoid(values: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-values))
    return chances


def _named(names: list[str], values: Floats) -> dict[str, float]:
    return dict(zip(names, values.round(3).tolist(), strict=True))
