"""Turns each candidate's evidence into its probability of being the origin.

A slip mostly comes from a late edit, and a gap in a design is mostly as old as its feature. So two
linear models each give chances, which are blended by which kind the fix resembles.
`training/trace/` fits them.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from arena.core.codec import load

_COUNTS = frozenset(("added", "removed", "hunks", "files", "days", "commits"))


@dataclass(frozen=True)
class Weights:
    # How often the origin is among the candidates at all.
    coverage: float
    # From the fix's traits to the log odds that it mends a gap.
    blend: dict[str, float]
    slip: dict[str, float]
    gap: dict[str, float]

    def leaning(self, traits: Mapping[str, float]) -> float:
        return 1 / (1 + math.exp(-sum(w * traits[name] for name, w in self.blend.items())))


@cache
def shipped() -> Weights:
    text = files(__package__).joinpath("weights.json").read_text(encoding="utf-8")
    return load(json.loads(text), Weights)


def scaled(features: Mapping[str, float]) -> dict[str, float]:
    """Compress a feature's value, since the first part of any evidence tells most."""
    terms = {
        name: math.log1p(value) / 3 if name in _COUNTS else math.sqrt(value)
        for name, value in features.items()
    }
    # It took out, at the fault, most of the very lines that the fix puts back.
    terms["reverted"] = float(features.get("restored", 0) > 0.5 and features.get("close", 0) > 0.5)
    return terms


def chances(
    rows: Sequence[Mapping[str, float]], traits: Mapping[str, float], weights: Weights | None = None
) -> list[float]:
    weights = weights or shipped()
    leaning = weights.leaning(traits)
    terms = list(map(scaled, rows))
    pairs = zip(_softmax(terms, weights.slip), _softmax(terms, weights.gap), strict=True)
    return [weights.coverage * ((1 - leaning) * slip + leaning * gap) for slip, gap in pairs]


def _softmax(rows: Sequence[Mapping[str, float]], weights: Mapping[str, float]) -> list[float]:
    scores = [sum(weights.get(name, 0) * value for name, value in row.items()) for row in rows]
    top = max(scores, default=0)
    odds = [math.exp(score - top) for score in scores]
    total = sum(odds)
    return [one / total for one in odds]
