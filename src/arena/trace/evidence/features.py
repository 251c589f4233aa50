"""Finds the commits that could be the origin, and turns their evidence into features."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from arena.trace import messages, source
from arena.trace.cwe import UNSPECIFIC, classify, is_slip
from arena.trace.evidence.authorship import credit_lines
from arena.trace.evidence.candidates import CandidateCommit
from arena.trace.evidence.focus import credit_focus
from arena.trace.evidence.pickaxe import Pickaxe
from arena.trace.evidence.topics import Subjects, credit_likeness, fix_words
from arena.trace.lineage import Lineage
from arena.trace.repository import Commit, Repository
from arena.trace.sift import security_signal
from arena.trace.sites import Site

_MOST_CANDIDATES = 100
_MOST_BY_TOPIC = 12
_MOST_RECENT = 5
_REPORTED = r"(?im)^(reported-by|bug|fixes)\b|\bCVE-|overflow|\bleak|crash"
_KINDS = {
    "tidying": r"clean|tidy|renam|refactor|style|indent|whitespace|typo|spell|warning"
    r"|\bmov(e|ed|ing)\b|format|simplif|unused|comment|\bsplit|convert|replace|\bconst\b"
    r"|extract|factor",
    "feature": r"\b(add(s|ed|ing)?|support|introduc\w+|implement\w*|new|initial|allow|enable)\b",
    "founds": r"\b(support|introduc\w+|implement\w*|initial|first)\b",
    "mends": r"\bfix",
}


class Evidence:
    """Reads the histories once, for the whole fix and for each fault in it."""

    def __init__(
        self,
        repo: Repository,
        fix: Commit,
        sites: Sequence[Site],
        lineage: Lineage,
        subjects: Subjects,
    ) -> None:
        self._repo, self._lineage, self._subjects = repo, lineage, subjects
        self._fix = replace(fix, message=messages.without_origin(fix.message))
        self._topic = messages.words(self._fix.subject)
        self._pickaxe = Pickaxe(lineage, sites, self._fix.message)
        self._commits = {c.id: c for log in lineage.logs.values() for c in log}
        self._words: dict[str, set[str]] = {}
        self._paths: dict[str, list[tuple[str, str]]] = {}
        self.traits = _traits(self._fix, sites, len(self._commits))

    def candidates(self, sites: Sequence[Site]) -> list[CandidateCommit]:
        found = {id: CandidateCommit(commit) for id, commit in self._commits.items()}
        credit_lines(found, self._lineage, sites, self._topic)
        self._pickaxe.credit(found, sites)
        found = {id: candidate for id, candidate in found.items() if candidate.features}
        words = {
            kind: self._subjects.weighed(wanted)
            for kind, wanted in fix_words(self._fix, sites).items()
        }
        by_topic = self._credit_topics(found, words)
        self._credit_messages(list(found.values()), set(words["code"]))
        best = sorted(found, key=lambda id: -_promise(found[id].features))[:_MOST_CANDIDATES]
        chosen = [found[id] for id in dict.fromkeys([*best, *by_topic])]
        self._paths |= self._repo.changed_paths(
            [one.commit.id for one in chosen if one.commit.id not in self._paths]
        )
        for candidate in chosen:
            self._describe(candidate, words["code"])
        credit_focus(chosen, self._fix, sites)
        _credit_order(chosen)
        return chosen

    def _credit_topics(
        self, found: dict[str, CandidateCommit], words: dict[str, dict[str, float]]
    ) -> list[str]:
        """Add the commits that only their subject speaks for, and return the best of all."""
        scores = {kind: self._subjects.scores(kind, wanted) for kind, wanted in words.items()}
        best = self._subjects.ids[:1] + self._subjects.ids[-_MOST_RECENT:]
        for own in scores.values():
            best += sorted(own, key=lambda id: -sum(own[id].values()))[:_MOST_BY_TOPIC]
        unseen = [id for id in dict.fromkeys(best) if id not in found]
        found |= {commit.id: CandidateCommit(commit) for commit in self._repo.headers(unseen)}
        for own in scores.values():
            for id in own.keys() & found.keys():
                found[id].features.update(own[id])
        for word, share in words["subject"].items():
            if (first := self._subjects.mentions(word)[0]) in found:
                found[first].first_words[word] = share
        return best

    def _credit_messages(self, candidates: list[CandidateCommit], code: set[str]) -> None:
        for commit in (one.commit for one in candidates if one.commit.id not in self._words):
            self._words[commit.id] = messages.words(messages.without_trailers(commit.message[:800]))
        told = messages.words(self._fix.message)
        for name, wanted in (("subject", self._topic), ("message", told), ("code", code)):
            credit_likeness(candidates, self._words, f"{name}_alike", wanted)

    def _describe(self, candidate: CandidateCommit, words: dict[str, float]) -> None:
        commit, features = candidate.commit, candidate.features
        paths = self._paths.get(commit.id, [])
        code = [(status, path) for status, path in paths if source.path_weight(path) == 1]
        created = " ".join(path.rpartition("/")[2] for status, path in code if status == "A")
        fixed = {diff.path for diff in self._fix.files}
        deleted = {diff.old_path for diff in self._fix.files if diff.old_path != diff.new_path}
        features["outside"] = not features.get("file_share")
        features["files"] = len(paths)
        features["no_code"] = not code
        features["new_files"] = bool(created)
        features["topic_files"] = sum(words.get(w, 0) for w in sorted(messages.words(created)))
        features["same_files"] = sum(path in fixed for _, path in paths) / (len(fixed) or 1)
        features["creates_deleted"] = any(s == "A" and path in deleted for s, path in code)
        features["with_docs"] = bool(code) and any(source.path_weight(p) == 0.01 for _, p in paths)
        features["days"] = max(0, self._fix.time - commit.time) / 86400
        places = self._subjects.places
        features["commits"] = len(places) - places.get(commit.id, 0)
        features["same_day"] = features["days"] < 1
        features["same_author"] = commit.author == self._fix.author
        features["root"] = not commit.parents
        features["merge"] = len(commit.parents) > 1
        added, removed = features.get("added", 0), features.get("removed", 0)
        features["only_adds"] = added > 0 and not removed
        features["balanced"] = min(added, removed) / (max(added, removed) + 1)
        features["reported"] = bool(re.search(_REPORTED, commit.message))
        for kind, pattern in _KINDS.items():
            features[kind] = bool(re.search(pattern, commit.subject, re.IGNORECASE))


def _traits(fix: Commit, sites: Sequence[Site], history: int) -> dict[str, float]:
    """Compute the features that tell a gap in an old design from a slip in one edit."""
    security = min(max(security_signal(fix)[0], 0.02), 0.98)
    classes = [one for one in classify(fix.message, sites) if one.id != UNSPECIFIC]
    added, removed = sum(len(s.added) for s in sites), sum(len(s.removed) for s in sites)
    return {
        "always": 1,
        "security": math.log(security / (1 - security)),
        "slip": sum(one.confidence for one in classes if is_slip(one.id)),
        "design": sum(one.confidence for one in classes if not is_slip(one.id)),
        "history": math.log1p(history) - 4,
        "size": math.log1p(added + removed) - 2,
        "adding": (added + 0.5) / (added + removed + 1) - 0.5,
    }


def _credit_order(candidates: list[CandidateCommit]) -> None:
    """Record how much of the faulty code is older than each commit, and which began it."""
    oldest_first = sorted(candidates, key=lambda one: (one.commit.time, -one.features["commits"]))
    for name in ("fault_born", "uses_born", "body_born", "names_first", "topic_first"):
        total = sum(one.features.get(name, 0) for one in candidates)
        before = 0.0
        for features in (one.features for one in oldest_first if total):
            own = features.get(name, 0) / total
            features[f"{name}_before"] = before
            features[f"{name}_starts"] = own > 0 and before == 0
            features[f"{name}_tips"] = before < 0.5 <= before + own
            before += own


def _promise(features: dict[str, float]) -> float:
    """Score a candidate roughly, only to bound how many commits are looked at closely."""
    telling = ("_edit", "_born", "_first", "_alike", "_early", "creates", "restored", "recency")
    firm = sum(value**0.5 for name, value in features.items() if name.endswith(telling))
    return float(firm + features.get("names_added", 0) + features.get("close", 0))
