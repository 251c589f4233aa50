"""Fitting the ranker: a softmax over each fix's candidates, by Newton's method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arena.history.rank import Weights, scaled

Floats = NDArray[np.float64]

PENALTY = 4.0
# A case from another project counts for less than one from the given file.
OTHERS_COUNT = 0.7
# Too rare to be learnt from a few hundred fixes, so the fit starts from and is drawn to this.
PRIOR = {"reverted": 3.0}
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
    blend = _fit_blend(examples)
    leaning = Weights(0, blend, {}, {}).leaning
    usable = [example for example in examples if any(example.right)]
    names = sorted({name for example in usable for name in example.table[0]})
    parts = sorted({part for name in names for part in factors(name)})
    sharing = np.array([[factors(name).get(part, 0) for part in parts] for name in names])
    places = {name: place for place, name in enumerate(names)}
    tables = []
    for example in usable:
        own, values = example.table
        table = values @ sharing[[places[name] for name in own]]
        tables.append(np.hstack([table, table * (leaning(example.traits) - 0.5)]))
    prior = np.array([PRIOR.get(part, 0.0) for part in parts] + [0.0] * len(parts))
    middle, slope = np.split(_fit_softmax(tables, usable, prior), 2)
    regression, vulnerability = (
        dict(zip(names, (sharing @ (middle + side * slope)).round(3).tolist(), strict=True))
        for side in (-0.5, 0.5)
    )
    return Weights(round(len(usable) / len(examples), 3), blend, regression, vulnerability)


def _fit_blend(examples: Sequence[Example]) -> dict[str, float]:
    """Logistic regression, in which both kinds of fix weigh the same."""
    names = sorted(examples[0].traits)
    table = np.array([[example.traits[name] for name in names] for example in examples])
    truth = np.array([example.vulnerability for example in examples], float)
    counts = np.where(truth > 0, 1, truth.sum() / (1 - truth).sum())
    weights = np.zeros(len(names))
    for _ in range(20):
        chance = 1 / (1 + np.exp(-table @ weights))
        curve = (table.T * counts * chance * (1 - chance)) @ table + 0.3 * np.eye(len(names))
        weights -= np.linalg.solve(curve, table.T @ (counts * (chance - truth)) + 0.3 * weights)
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def _fit_softmax(tables: list[Floats], examples: list[Example], prior: Floats) -> Floats:
    table, sizes = np.vstack(tables), [len(one) for one in tables]
    starts, owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    truth = np.concatenate([np.array(e.right) / sum(e.right) for e in examples])
    counts = np.array([OTHERS_COUNT if e.source == "other-projects" else 1 for e in examples])
    weights = prior.copy()
    for _ in range(30):
        scores = table @ weights
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[owner])
        chance = odds / np.add.reduceat(odds, starts)[owner]
        slope = table.T @ ((chance - truth) * counts[owner]) + PENALTY * (weights - prior)
        means = np.add.reduceat(table * chance[:, None], starts)
        spread = table * np.sqrt(chance * counts[owner])[:, None]
        curve = spread.T @ spread - (means.T * counts) @ means + PENALTY * np.eye(len(weights))
        step = np.linalg.solve(curve, slope)
        # A full step from far away overshoots.
        weights -= step / max(1, np.sqrt(step @ curve @ step / counts.sum()) / 0.75)
        if np.abs(step).max() < 0.01:
            break
    return weights
