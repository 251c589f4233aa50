"""From each candidate's evidence to its chance of being the origin."""

import math
from collections.abc import Mapping, Sequence

_WEIGHTS = {"fault_born": 2, "fault_risky": 2, "fault_last": 1, "names_first": 2, "near_born": 1}


def chances(rows: Sequence[Mapping[str, float]]) -> list[float]:
    odds = [math.exp(sum(w * row.get(k, 0) ** 0.5 for k, w in _WEIGHTS.items())) for row in rows]
    return [one / (sum(odds) + 1) for one in odds]
