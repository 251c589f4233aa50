"""Holds a commit that could be the origin, with the evidence gathered on it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from arena.trace.lineage import Step
from arena.trace.repository import Commit
from arena.trace.sites import Seed


@dataclass
class CandidateCommit:
    commit: Commit
    # Most are shares from 0 to 1. docs/trace.md lists the families.
    features: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    # The faulty lines that it wrote, or gave their risky tokens, as they read then.
    wrote: dict[Seed, Step] = field(default_factory=dict)
    # Names in the fix that the files did not hold before it, with how telling each is.
    first_names: dict[str, float] = field(default_factory=dict)
    # Words of the fix that no earlier subject has.
    first_words: dict[str, float] = field(default_factory=dict)
    # The names that its patch to a fixed file only adds, and only removes.
    brought: set[str] = field(default_factory=set)
    dropped: set[str] = field(default_factory=set)


def shares(weights: Iterable[tuple[str, float]]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for key, weight in weights:
        sums[key] += weight
    total = sum(sums.values()) or 1
    return {key: weight / total for key, weight in sums.items()}
