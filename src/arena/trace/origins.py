"""Builds the ranked origins, each with its reasons and what git shows of its risk."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from arena.core.text import one_line
from arena.trace import messages
from arena.trace.evidence.candidates import CandidateCommit
from arena.trace.evidence.features import Evidence
from arena.trace.rank import chances
from arena.trace.records import Origin
from arena.trace.releases import Releases
from arena.trace.repository import Commit, Repository, readable
from arena.trace.sites import Site

# How many origins are kept for the whole fix, and for each fault in it.
SHOWN, SHOWN_FOR_A_FAULT = 20, 5
_MOST_HINTS = 10
# The share of belief that goes to what the message names: (in plain terms, changed a fixed file).
_TRUST = {(True, True): 0.9, (True, False): 0.6, (False, True): 0.5, (False, False): 0.15}
_WITNESSES = (
    ("fault_last", 0.2, "was the last to edit the faulty lines"),
    ("undone", 0.5, "made an edit that the fix takes back"),
    ("restored", 0.3, "removed lines that the fix puts back"),
    ("dropped_names", 0.3, "dropped names that the fix brings back"),
    ("header_born", 0.3, "wrote the function"),
    ("near_born", 0.3, "wrote the lines around the fault"),
    ("uses_born", 0.3, "wrote other uses of the same names"),
    ("close", 0.5, "changed the code at the fault"),
    ("creates_deleted", 1, "created a file that the fix deletes or renames"),
    ("creates", 0.3, "created the file"),
    ("subject_alike", 0.3, "its message has the same topic"),
    ("topic_first", 0.3, "first brought the fix's topic into the file"),
    ("topic_files", 0.1, "created a file that is named for the fix's topic"),
    ("root", 1, "is a first commit"),
)


def rank_origins(evidence: Evidence, sites: Sequence[Site], cut_at: frozenset[str]) -> list[Origin]:
    candidates = evidence.candidates(sites)
    found = chances([candidate.features for candidate in candidates], evidence.traits)
    if not sites:  # With no line to follow there are only words to go by.
        found = [chance / 2 for chance in found]
    origins = [_origin(one, chance, cut_at) for one, chance in zip(candidates, found, strict=True)]
    return sorted(origins, key=lambda origin: -origin.confidence)


def unranked(commit: Commit, why: str) -> Origin:
    seconds = min(max(commit.time, 0), 2**37)
    date = datetime.fromtimestamp(seconds, UTC).date().isoformat()
    return Origin(commit.id, 0.0, why, commit.subject, date)


def _origin(candidate: CandidateCommit, chance: float, cut_at: frozenset[str]) -> Origin:
    features, reasons = candidate.features, []
    if candidate.wrote:
        step = candidate.wrote[max(candidate.wrote, key=lambda seed: seed.weight)]
        was = f" in place of `{_quote(step.before)}`" if step.before else ""
        reasons.append(f"wrote `{_quote(step.after)}`{was} in {step.path}")
    names = sorted(candidate.first_names, key=lambda name: -candidate.first_names[name])
    names = [name for name in names[:3] if candidate.first_names[name] >= 0.1]
    if names:
        reasons.append(f"first brought {', '.join(f'`{name}`' for name in names)} into the file")
    reasons += [why for name, least, why in _WITNESSES if features.get(name, 0) >= least]
    if words := [word for word, share in candidate.first_words.items() if share >= 0.2]:
        reasons.append(f"is the first whose subject has `{_spelt(min(words), candidate.commit)}`")
    why = "; ".join(reasons[:4]) or _weak_reason(features)
    cut = candidate.commit.id in cut_at
    if cut:
        why = "this shallow clone stops here, so the origin is this commit or an earlier one"
    present = bool(features.get("present") or candidate.wrote)
    # A fault of omission starts when the name that goes unchecked arrives, or when a guard leaves.
    taken_back = features.get("restored", 0) >= 0.3 or features.get("undone", 0) >= 0.5
    retouched = features.get("fault_edit", 0) >= 0.5
    starts = bool(candidate.wrote or taken_back or (names and not retouched))
    return replace(
        unranked(candidate.commit, why),
        confidence=chance / 2 if cut else chance,
        risk_present=present,
        risk_absent_from_parent=present and starts and not cut,
    )


def _spelt(stem: str, commit: Commit) -> str:
    found = re.search(rf"{stem}[a-z]*", commit.subject.lower())
    return found[0] if found else stem


def _weak_reason(features: Mapping[str, float]) -> str:
    if features.get("file_share") or features.get("same_files"):
        return "changed a fixed file"
    shares_words = features.get("subject_mention") or features.get("code_mention")
    return "its subject shares words with the fix" if shares_words else "came just before the fix"


def _quote(line: str) -> str:
    return one_line(readable(line), 70)


def checked_hints(repo: Repository, fix: Commit) -> tuple[dict[str, float], list[str]]:
    """Weigh each origin that the message names, and note those that git refutes."""
    trust, notes = {}, []
    fixed = {diff.old_path for diff in fix.files}
    for name, plain in list(messages.named_origins(fix.message).items())[:_MOST_HINTS]:
        commit = repo.find(name)
        if commit is None or commit == fix.id or not repo.is_ancestor(commit, fix.id):
            problem = "is not an ancestor of the fix" if commit else "this repository lacks"
            notes.append(f"The message names {name}, which {problem}, so that was not used.")
            continue
        paths = {path for _, path in repo.changed_paths([commit]).get(commit, ())}
        trust[commit] = _TRUST[plain, bool(paths & fixed)]
    return trust, notes


def favoured(origins: Sequence[Origin], trust: Mapping[str, float], why: str) -> list[Origin]:
    """Move a share of the probability to the commits in `trust`, all among `origins`."""
    if not trust:
        return list(origins)
    share = max(trust.values())
    pulls = {o.commit: trust[o.commit] * (0.2 + o.confidence) for o in origins if o.commit in trust}
    moved = [
        replace(
            origin,
            confidence=origin.confidence * (1 - share)
            + share * pulls.get(origin.commit, 0) / sum(pulls.values()),
            why="; ".join(filter(None, (why * (origin.commit in trust), origin.why))),
        )
        for origin in origins
    ]
    return sorted(moved, key=lambda origin: -origin.confidence)


def completed(
    origin: Origin, releases: Releases, patch_ids: Mapping[str, str], baseline: str | None
) -> Origin:
    tags = releases.affected(origin.commit)
    return replace(
        origin,
        confidence=round(origin.confidence, 4),
        patch_id=patch_ids.get(origin.commit),
        first_tag=tags[0] if tags else None,
        last_tag=tags[-1] if tags else None,
        in_baseline=releases.in_baseline(origin.commit) if baseline else None,
    )
