"""The evidence for each commit that could be the origin, as numbers for the ranker."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from arena.history import messages, source
from arena.history.lineage import Lineage, Step
from arena.history.repository import Commit, Repository
from arena.history.sites import Seed, Site

_MOST_CANDIDATES = 80
_TIDYING = (
    r"(?i)clean|tidy|renam|refactor|style|indent|whitespace|typo|spell|warning|\bmov(e|ed|ing)\b"
    r"|format|checksrc|simplif|unused|comment|\bsplit|convert|replace|\bconst\b"
)
_FEATURE = r"(?i)\b(add(s|ed|ing)?|support|introduc\w+|implement\w*|new|initial|allow|enable)\b"


@dataclass
class Candidate:
    commit: Commit
    features: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    # The faulty lines that it wrote, or gave their risky tokens, as they read then.
    wrote: dict[Seed, Step] = field(default_factory=dict)
    # Names in the fix that the files did not hold before it.
    first_names: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class _Change:
    """One commit's change to one file, reduced to the names that the fix cares about."""

    commit: Commit
    added: set[str]
    removed: set[str]
    words: set[str]
    restored: int


class Evidence:
    """Reads the files' histories once, for the whole fix and for each fault in it."""

    def __init__(
        self, repo: Repository, fix: Commit, sites: Sequence[Site], lineage: Lineage
    ) -> None:
        self._repo, self._fix, self._lineage = repo, fix, lineage
        self._message = messages.without_origin(fix.message)
        self._subject = messages.words(self._message.partition("\n")[0])
        self._sizes: dict[str, int] = {}
        self._commits = {c.id: c for log in lineage.logs.values() for c in log}
        self._words = {
            id: messages.words(messages.without_trailers(commit.message[:1500]))
            for id, commit in self._commits.items()
        }
        lines = [line for site in sites for line in (*site.added, *site.removed)]
        lines += [seed.text for site in sites for seed in site.seeds if seed.faulty]
        wanted = source.names([*lines, self._message, *(site.function for site in sites)])
        new = {source.squeezed(line) for site in sites for line in site.added}
        new -= {source.squeezed(line) for site in sites for line in site.removed}
        new = {line for line in new if len(line) > 10}
        self._changes = {
            path: [self._reduce(c, wanted, new) for c in log if len(c.parents) < 2]
            for path, log in lineage.logs.items()
        }

    def candidates(self, sites: Sequence[Site]) -> list[Candidate]:
        found = {id: Candidate(commit) for id, commit in self._commits.items()}
        seeds = [seed for site in sites for seed in site.seeds if seed in self._lineage.steps]
        shares = _shares((seed.path, seed.weight) for seed in seeds if seed.faulty)
        for path, fed in self._lineage.feeds.items():
            if fed in shares:
                shares.setdefault(path, shares[fed] / 2)
        self._lines(found, seeds)
        self._presence(found, [seed for seed in seeds if seed.faulty])
        for path, share in shares.items():
            self._file(found, self._changes[path], share, sites)
        touched = [c for c in found.values() if c.features]
        self._likeness(touched)
        touched.sort(key=lambda candidate: -_promise(candidate.features))
        return self._described(touched[:_MOST_CANDIDATES], sites)

    def _reduce(self, commit: Commit, wanted: set[str], new: set[str]) -> _Change:
        diff = commit.files[0]
        added, removed = "\n".join(diff.added), diff.removed
        lowered = added.lower()
        return _Change(
            commit,
            wanted.intersection(re.findall(source.NAME, added)),
            wanted.intersection(re.findall(source.NAME, "\n".join(removed))),
            {word for word in self._subject if word in lowered},
            len(new.intersection(map(source.squeezed, removed))) if new else 0,
        )

    def _lines(self, found: dict[str, Candidate], seeds: Sequence[Seed]) -> None:
        """Who last edited, first wrote and supplied the tokens of the lines in each role."""
        totals: dict[str, float] = defaultdict(float)
        for seed in seeds:
            totals[_role(seed)] += seed.weight
        for seed in seeds:
            role, steps = _role(seed), self._lineage.steps[seed]
            share = seed.weight / totals[role]
            edits = [step for step in steps if not _cosmetic(step)]
            arrival = next((step for step in steps if step.moved or step.before is None), None)
            marks = {"last": edits[:1], "edit": edits, "born": steps[-1:], "blame": steps[:1]}
            marks["arrived"] = [arrival] if arrival else []
            for mark, marked in marks.items():
                for step in marked:
                    found[step.commit].features[f"{role}_{mark}"] += share
            for mark, wanted in (("tokens", source.tokens(seed.text)), ("risky", seed.risky)):
                for step, part in _authors(steps, wanted):
                    found[step.commit].features[f"{role}_{mark}"] += share * part
                    if seed.faulty and (mark == "risky" or step.before is None or not seed.risky):
                        found[step.commit].wrote[seed] = step
            if seed.faulty and steps and steps[-1].before is None:
                found[steps[-1].commit].wrote[seed] = steps[-1]

    def _presence(self, found: dict[str, Candidate], faulty: Sequence[Seed]) -> None:
        total = sum(seed.weight for seed in faulty)
        for id, alive in self._lineage.alive.items():
            if present := sum(seed.weight for seed in faulty if seed in alive):
                found[id].features["present"] = present / total

    def _file(
        self, found: dict[str, Candidate], log: list[_Change], share: float, sites: Sequence[Site]
    ) -> None:
        """The pickaxe, for all names at once: who first brought each one, and who added more."""
        added = source.names(line for site in sites for line in site.added)
        removed = source.names(line for site in sites for line in site.removed)
        kinds = {
            "new_names": added - removed,
            "gone_names": removed - added,
            "names": added | removed,
            "told_names": {name for name in source.names([self._message]) if _is_compound(name)},
        }
        for kind, wanted in kinds.items():
            _pickaxe(found, log, share, kind, [change.added & wanted for change in log])
        _pickaxe(found, log, share, "topic", [change.words for change in log])
        restored = sum(change.restored for change in log)
        for at, change in enumerate(log):
            features, diff = found[change.commit.id].features, change.commit.files[0]
            features["file_share"] += share
            features["recency"] = max(features["recency"], 1 / (1 + at))
            features["creates"] += share * (diff.old_path is None)
            features["added"] += sum(len(hunk.added) for hunk in diff.hunks)
            features["removed"] += sum(len(hunk.removed) for hunk in diff.hunks)
            features["restored"] += share * change.restored / (restored or 1)
            if dropped := (change.removed - change.added) & kinds["new_names"]:
                features["dropped_names"] += share * len(dropped) / len(kinds["new_names"])

    def _likeness(self, candidates: list[Candidate]) -> None:
        """Rare words that a candidate's message shares with the fix's."""
        counts = Counter(word for one in candidates for word in self._words[one.commit.id])
        for name, wanted in (
            ("subject", self._subject),
            ("message", messages.words(self._message)),
        ):
            rarity = {w: math.log((len(candidates) + 2) / (counts[w] + 1)) for w in sorted(wanted)}
            total = sum(rarity.values()) or 1
            for candidate in candidates:
                own = self._words[candidate.commit.id]
                shared = sum(rarity[word] for word in sorted(own & wanted))
                candidate.features[f"{name}_alike"] = shared / total / (1 + len(own) / 60) ** 0.5

    def _described(self, candidates: list[Candidate], sites: Sequence[Site]) -> list[Candidate]:
        unknown = [c.commit.id for c in candidates if c.commit.id not in self._sizes]
        self._sizes |= {id: len(paths) for id, paths in self._repo.changed_paths(unknown).items()}
        for candidate in candidates:
            commit, features = candidate.commit, candidate.features
            features["files"] = self._sizes.get(commit.id, 0)
            features["days"] = max(0, self._fix.time - commit.time) / 86400
            features["same_author"] = commit.author == self._fix.author
            features["root"] = not commit.parents
            features["merge"] = len(commit.parents) > 1
            features["tidying"] = bool(re.search(_TIDYING, commit.subject))
            features["feature"] = bool(re.search(_FEATURE, commit.subject))
            features["mends"] = bool(re.search(r"(?i)\bfix", commit.subject))
            features["fix_removes"] = sum(len(site.removed) for site in sites)
            features["fix_adds"] = sum(len(site.added) for site in sites)
        return candidates


def _pickaxe(
    found: dict[str, Candidate], log: list[_Change], share: float, kind: str, held: list[set[str]]
) -> None:
    counts = Counter(name for names in held for name in names)
    rarity = {name: math.log((len(log) + 1) / counts[name]) ** 2 for name in sorted(counts)}
    total = sum(rarity.values())
    seen: set[str] = set()
    for change, names in zip(reversed(log), reversed(held), strict=True):
        candidate = found[change.commit.id]
        for name in sorted(names):
            part = share * rarity[name] / total
            candidate.features[f"{kind}_added"] += part * (0.3 if name in change.removed else 1)
            if name not in seen:
                candidate.features[f"{kind}_first"] += part
                if kind in ("names", "told_names") and name not in change.removed:
                    candidate.first_names[name] = part
        seen |= names


def _role(seed: Seed) -> str:
    return "fault" if seed.faulty else seed.role


def _cosmetic(step: Step) -> bool:
    return step.before is not None and source.tokens(step.after) <= source.tokens(step.before)


def _authors(steps: Sequence[Step], wanted: frozenset[str]) -> Iterable[tuple[Step, float]]:
    """Blame by token: each belongs to the step before which the line lacked it."""
    left = wanted
    for step in steps:
        kept = left & source.tokens(step.before or "")
        if kept != left:
            yield step, len(left - kept) / len(wanted)
        left = kept


def _is_compound(name: str) -> bool:
    return bool(re.search(r"_|[a-z][A-Z]|^[A-Z]{3}", name))


def _shares(weights: Iterable[tuple[str, float]]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for key, weight in weights:
        sums[key] += weight
    return {key: weight / sum(sums.values()) for key, weight in sums.items()}


def _promise(features: dict[str, float]) -> float:
    """A rough order, only to bound how many commits are looked at closely."""
    telling = ("_edit", "_born", "_arrived", "_first", "_alike", "creates", "restored", "recency")
    firm = sum(value**0.5 for name, value in features.items() if name.endswith(telling))
    return float(firm + features.get("names_added", 0))
