"""Figures with their 95% intervals."""

import math
import random
from collections.abc import Callable, Sequence
from statistics import NormalDist, fmean, quantiles


def share(outcomes: Sequence[bool]) -> str:
    """Wilson's interval, which holds for shares near none or all."""
    count, total, z = sum(outcomes), len(outcomes), NormalDist().inv_cdf(0.975)
    if not total:
        return "-"
    middle = count + z**2 / 2
    spread = z * math.sqrt(count * (total - count) / total + z**2 / 4)
    low, high = (max(0, middle + sign * spread) / (total + z**2) for sign in (-1, 1))
    return f"{count}/{total} ({100 * low:.0f}-{100 * high:.0f}%)"


def mean(values: Sequence[float]) -> str:
    low, high = resampled(values, fmean)
    return f"{fmean(values):,.0f} ({low:,.0f}-{high:,.0f})"


def resampled(items: Sequence, figure: Callable[[Sequence], float]) -> tuple[float, float]:
    """A bootstrap over the tasks."""
    draw = random.Random(0)
    cuts = quantiles((figure(draw.choices(items, k=len(items))) for _ in range(2000)), n=40)
    return cuts[0], cuts[-1]
