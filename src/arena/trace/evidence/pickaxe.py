"""Searches the files' patches, as `git log -S` and `-G` do, for all of a fix's names at once."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arena.trace import messages, source
from arena.trace.evidence.candidates import CandidateCommit, shares
from arena.trace.lineage import Lineage
from arena.trace.repository import Commit
from arena.trace.sites import Site

_MOST_WORDS = 30
_TELLING_LINE = 10


@dataclass(frozen=True)
class _Change:
    """Holds one commit's change to one file, reduced to the patterns of the fix."""

    commit: Commit
    # Names, whole lines without their spaces, and words even inside names.
    added: set[str]
    removed: set[str]
    words: set[str]
    # The share of the names that it adds and does not also remove. A rename or a move has few.
    novel: float
    # All the names that it only adds, and that it only removes.
    brought: set[str]
    dropped: set[str]


class Pickaxe:
    def __init__(self, lineage: Lineage, sites: Sequence[Site], message: str) -> None:
        self._lineage, self._message = lineage, message
        self._wanted = set().union(*self._patterns(sites).values())
        self._words = set().union(*self._topics(sites).values())
        self._changes = {
            path: [self._reduce(commit) for commit in log if len(commit.parents) < 2]
            for path, log in lineage.logs.items()
        }

    def credit(self, found: Mapping[str, CandidateCommit], sites: Sequence[Site]) -> None:
        files = shares((s.path, s.weight) for s in sites if s.path in self._changes)
        for path, fed in self._lineage.feeds.items():
            if fed in files:
                files.setdefault(path, files[fed] / 2)
        patterns, topics = self._patterns(sites), self._topics(sites)
        for path, share in files.items():
            log = self._changes[path]
            for kind, wanted in patterns.items():
                _credit(found, log, share, kind, [change.added & wanted for change in log])
            for kind, wanted in topics.items():
                _credit(found, log, share, kind, [change.words & wanted for change in log])
            _credit_removals(found, log, share, "restored", patterns["new_lines"])
            _credit_removals(found, log, share, "dropped_names", patterns["new_names"])
            for at, change in enumerate(log):
                candidate, diff = found[change.commit.id], change.commit.files[0]
                candidate.brought |= change.brought
                candidate.dropped |= change.dropped
                features = candidate.features
                features["file_share"] += share
                features["recency"] = max(features["recency"], 1 / (1 + at))
                features["creates"] += share * (diff.old_path is None)
                features["novel"] = max(features["novel"], change.novel)
                features["hunks"] += len(diff.hunks)
                features["added"] += sum(len(hunk.added) for hunk in diff.hunks)
                features["removed"] += sum(len(hunk.removed) for hunk in diff.hunks)

    def _patterns(self, sites: Sequence[Site]) -> dict[str, set[str]]:
        new = [line for site in sites for line in site.added]
        old = [line for site in sites for line in site.removed]
        around = [seed.text for site in sites for seed in site.seeds if seed.role != "body"]
        added, removed = source.names(new), source.names(old)
        return {
            "new_names": added - removed,
            "gone_names": removed - added,
            "names": added | removed,
            "near_names": source.names(around),
            "told_names": set(filter(source.is_compound, source.names([self._message]))),
            "new_lines": _lines(new) - _lines(old),
            "lines": _lines(around),
        }

    def _topics(self, sites: Sequence[Site]) -> dict[str, set[str]]:
        code = "\n".join(line for site in sites for line in (*site.added, *site.removed))
        # A word that is both in the message and in the code names what the fix is about.
        both = messages.words(self._message) & messages.words(code)
        return {
            "topic": messages.words(self._message.partition("\n")[0]),
            "theme": set(sorted(both, key=lambda word: (-len(word), word))[:_MOST_WORDS]),
        }

    def _reduce(self, commit: Commit) -> _Change:
        diff = commit.files[0]
        added = diff.added
        # What was moved in from another file is no more new than what was moved within this one.
        removed = diff.removed + self._lineage.moved_out.get(commit.id, [])
        lowered = "\n".join(added).lower()
        words = {word for word in self._words if word in lowered}
        new, old = (set(re.findall(source.NAME, "\n".join(side))) for side in (added, removed))
        brought = new - old
        held = self._held(new, added), self._held(old, removed)
        return _Change(commit, *held, words, len(brought) / (len(new) + 1), brought, old - new)

    def _held(self, names: set[str], lines: list[str]) -> set[str]:
        return (names & self._wanted) | self._wanted.intersection(map(source.squeezed, lines))


def _credit(
    found: Mapping[str, CandidateCommit],
    log: list[_Change],
    share: float,
    kind: str,
    held: list[set[str]],
) -> None:
    """Credit the commits that first added each pattern, or more of it. Rare ones count most."""
    counts = Counter(name for names in held for name in names)
    rarity = shares((name, math.log((len(log) + 1) / counts[name]) ** 2) for name in sorted(counts))
    seen: set[str] = set()
    for change, names in zip(reversed(log), reversed(held), strict=True):
        candidate = found[change.commit.id]
        for name in sorted(names):
            part, kept = share * rarity[name], name in change.removed
            candidate.features[f"{kind}_added"] += part * (0.3 if kept else 1)
            if name not in seen and not kept:
                candidate.features[f"{kind}_first"] += part
                if kind in ("new_names", "gone_names", "told_names"):
                    candidate.first_names[name] = part
        seen |= names


def _credit_removals(
    found: Mapping[str, CandidateCommit],
    log: list[_Change],
    share: float,
    name: str,
    wanted: set[str],
) -> None:
    """Credit the commits that removed what the fix brings back."""
    for change in log:
        if gone := (change.removed - change.added) & wanted:
            found[change.commit.id].features[name] += share * len(gone) / len(wanted)


def _lines(lines: Sequence[str]) -> set[str]:
    return {line for line in map(source.squeezed, lines) if len(line) > _TELLING_LINE}
