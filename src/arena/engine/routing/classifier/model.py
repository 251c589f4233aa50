"""Predicts the tier, the kind and whether files must change, with three linear models."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from arena.core.task import KINDS, Tier

TIERS: tuple[Tier, ...] = ("simple", "medium", "complex")
WEIGHTS = Path(__file__).with_name("weights.tsv")
# Weights are stored as whole numbers of this unit, with the calibration multiplied in.
UNIT = 0.01


@dataclass(frozen=True)
class Chances:
    tiers: Sequence[float]
    kinds: Sequence[float]
    edits: float


@dataclass(frozen=True)
class LinearModel:
    """Holds the weights. A row is parsed only when a task has its feature, to load quickly."""

    rows: Mapping[str, str]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read lines of a feature, a tab, and a weight for each tier, each kind and `edits`."""
        return cls(dict(line.split("\t") for line in text.splitlines()))

    def chances(self, features: Mapping[str, float]) -> Chances:
        scores = [0.0] * (len(TIERS) + len(KINDS) + 1)
        for name, value in features.items():
            for column, weight in enumerate(self.rows.get(name, "").split()):
                scores[column] += int(weight) * UNIT * value
        return Chances(
            tiers=_softmax(scores[: len(TIERS)]),
            kinds=_softmax(scores[len(TIERS) : -1]),
            edits=_softmax([0.0, scores[-1]])[1],
        )


@functools.cache
def shipped() -> LinearModel:
    return LinearModel.parse(WEIGHTS.read_text(encoding="utf-8"))


def _softmax(scores: Sequence[float]) -> list[float]:
    top = max(scores)
    powers = [math.exp(score - top) for score in scores]
    return [power / sum(powers) for power in powers]
