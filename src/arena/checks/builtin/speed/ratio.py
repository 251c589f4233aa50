"""Estimates how much slower one side is, with a confidence interval."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# Student's t, one-sided at 99%, by degrees of freedom.
_T = {2: 6.96, 3: 4.54, 4: 3.75, 5: 3.36, 6: 3.14, 8: 2.90, 10: 2.76, 15: 2.60, 30: 2.46}


@dataclass(frozen=True)
class Ratio:
    value: float
    low: float
    high: float

    def meets(self, limit: float) -> bool:
        """Compare with the limit. A slowdown, or a demanded speed-up, must exceed the noise."""
        return self.high <= limit if limit < 1 else self.low <= limit

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


def estimate(base: Sequence[float], candidate: Sequence[float]) -> Ratio:
    """Take a trimmed mean of three or more pairs' log ratios, so one stall decides nothing."""
    logs = sorted(math.log(after / before) for before, after in zip(base, candidate, strict=True))
    cut = len(logs) // 5
    kept = logs[cut : len(logs) - cut]
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    error = statistics.stdev(winsorized) * math.sqrt(len(logs)) / len(kept)
    margin = error * _T[max(freedom for freedom in _T if freedom < len(kept))]
    middle = statistics.fmean(kept)
    return Ratio(math.exp(middle), math.exp(middle - margin), math.exp(middle + margin))
