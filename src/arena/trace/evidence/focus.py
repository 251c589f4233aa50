"""Measures whether a commit is about what the fix is about, and about little else.

A large commit overlaps with any fix, so each overlap here is measured against the commit's size.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence

from arena.trace import messages, source
from arena.trace.evidence.candidates import CandidateCommit
from arena.trace.repository import Commit
from arena.trace.sites import Site

# Keeps a commit with one name in all from looking like a perfect match.
_LEAST_SIZE = 5


def credit_focus(candidates: Sequence[CandidateCommit], fix: Commit, sites: Sequence[Site]) -> None:
    new = source.names(line for site in sites for line in site.added)
    old = source.names(line for site in sites for line in site.removed)
    told = messages.words(" ".join([fix.message, *new, *old]))
    subjects = [messages.words(one.commit.subject) for one in candidates]
    for name, own, wanted in (
        ("brought_focus", [one.brought for one in candidates], new | old),
        ("dropped_focus", [one.dropped for one in candidates], new),
        ("changed_focus", [one.brought | one.dropped for one in candidates], new ^ old),
        ("subject_focus", subjects, messages.words(fix.subject)),
        ("message_focus", subjects, told),
        ("code_focus", subjects, messages.words(" ".join(new ^ old))),
    ):
        for candidate, value in zip(candidates, cosines(own, wanted), strict=True):
            candidate.features[name] = value
    names = new | old | source.names([fix.message]) | {site.function for site in sites}
    _credit_mentions(candidates, _area(fix), set(filter(source.is_compound, names)))


def cosines(sets: Sequence[set[str]], wanted: set[str]) -> list[float]:
    """Score each set's likeness to `wanted`, from 0 to 1. What few sets hold counts most."""
    counts = Counter(word for own in sets for word in own)
    rarity = {word: math.log((len(sets) + 1) / count) ** 2 for word, count in counts.items()}

    def size(words: set[str]) -> float:
        return math.fsum(map(rarity.__getitem__, words))

    whole = size(wanted & rarity.keys()) or 1
    return [size(own & wanted) / math.sqrt(whole * (size(own) + _LEAST_SIZE)) for own in sets]


def _credit_mentions(candidates: Sequence[CandidateCommit], area: str, names: set[str]) -> None:
    for candidate in candidates:
        said = names.intersection(re.findall(source.NAME, candidate.commit.message[:1500]))
        candidate.features["says_names"] = min(len(said), 3) / 3
        candidate.features["same_area"] = bool(area) and area == _area(candidate.commit)


def _area(commit: Commit) -> str:
    """Return a subject's prefix: the `cookie` of `cookie: trim trailing dots`."""
    found = re.match(r"([\w/ .-]{1,25}):", commit.subject.lower())
    return found[1] if found else ""
