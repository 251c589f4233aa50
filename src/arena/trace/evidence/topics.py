"""Searches earlier commits' subjects, since a fault is often as old as its feature."""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, islice

from arena.trace import messages
from arena.trace.evidence.candidates import CandidateCommit, shares
from arena.trace.repository import Commit, Repository
from arena.trace.sites import Site

_MOST_WORDS = 24
# A word in more subjects than this names no one feature.
_COMMON = 500


class Subjects:
    """Holds the subjects of a commit and its ancestors, oldest first, in one text to search."""

    def __init__(self, repo: Repository, tip: str) -> None:
        listed = repo.subjects(tip)[::-1]
        self.ids = [id for id, _ in listed]
        self.places = {id: place for place, id in enumerate(self.ids)}
        lines = [f"{subject.lower()}\n" for _, subject in listed]
        self._text = "".join(lines)
        self._ends = list(accumulate(map(len, lines)))
        self._mentions: dict[str, list[str]] = {}

    def mentions(self, word: str) -> list[str]:
        """List the commits whose subject has this stem, oldest first, unless it is common."""
        if word not in self._mentions:
            # The word stands first, as that lets the search skip ahead.
            hits = re.finditer(rf"{word}(?<![a-z]{word})[a-z]{{0,3}}(?![a-z])", self._text)
            starts = [hit.start() for hit in islice(hits, _COMMON)]
            lines = (bisect_right(self._ends, at) for at in starts if len(starts) < _COMMON)
            self._mentions[word] = [self.ids[line] for line in dict.fromkeys(lines)]
        return self._mentions[word]

    def weighed(self, words: Mapping[str, float]) -> dict[str, float]:
        """Reweigh words so that rare ones count most, and unused ones not at all."""
        chosen = sorted(words, key=lambda word: (-words[word], -len(word), word))[:_MOST_WORDS]
        return shares(
            (word, words[word] * math.log((len(self.ids) + 1) / (count + 3) + 1) ** 2)
            for word in chosen
            if (count := len(self.mentions(word)))
        )

    def scores(self, kind: str, words: Mapping[str, float]) -> dict[str, dict[str, float]]:
        """Score each commit by how many of the words it mentions, and how early."""
        found: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for word, share in words.items():
            for at, id in enumerate(self.mentions(word)):
                found[id][f"{kind}_mention"] += share
                found[id][f"{kind}_early"] += share / (1 + at)
        return found


def fix_words(fix: Commit, sites: Sequence[Site]) -> dict[str, dict[str, float]]:
    """Weigh the words of a fix's subject and code. A word in both counts most."""
    subject, told = messages.words(fix.subject), messages.words(fix.message)
    code: dict[str, float] = defaultdict(float)
    for site in sites:
        faulty = [seed.text for seed in site.seeds if seed.faulty or seed.role == "scope"]
        for word in messages.words("\n".join([*site.added, *faulty])):
            code[word] += site.weight
        for word in messages.words(f"{site.path.rpartition('/')[2]} {site.function}"):
            code[word] += 2 * site.weight
    for diff in () if sites else fix.files:
        code |= dict.fromkeys(messages.words("\n".join([diff.path, *diff.added[:200]])), 1.0)
    return {
        "subject": {word: 1 + 2 * (word in code) for word in subject},
        "code": {w: n**0.5 * (1 + 2 * (w in told) + 2 * (w in subject)) for w, n in code.items()},
    }


def credit_likeness(
    candidates: Sequence[CandidateCommit], own: Mapping[str, set[str]], name: str, wanted: set[str]
) -> None:
    """Credit a candidate for the words that it shares with the fix and few other candidates do."""
    counts = Counter(word for one in candidates for word in own[one.commit.id] & wanted)
    rarity = shares((w, math.log((len(candidates) + 2) / (counts[w] + 1))) for w in sorted(wanted))
    for candidate in candidates:
        words = own[candidate.commit.id]
        if shared := sum(rarity[word] for word in sorted(words & wanted)):
            candidate.features[name] = shared / (1 + len(words) / 60) ** 0.5
