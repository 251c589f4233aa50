"""Finds a commit's copies on other branches: cherry-picks, backports and rebases."""

import re
from collections.abc import Mapping, Sequence

from arena.formats.diff import FileDiff
from arena.trace import source
from arena.trace.layout import normalized
from arena.trace.repository import Commit, Repository

_MOST_PATHS = 50
_MOST_FOLLOWED = 4
# A branch can get a change before the main line does, but hardly by more than a year.
_LONGEST_EMBARGO = 365 * 24 * 3600
_ALIKE = 0.5
_HASH = r"([0-9a-f]{7,64})\b"
_SOURCE = (
    rf"(?i)\b(?:cherry.?pick(?:ed)?|back.?port(?:ed)?|upstream)[ -]?(?:from|of)?:? *"
    rf"(?:commit:? )?{_HASH}|\bcommit {_HASH} upstream"
)


def main_changes(commit: Commit) -> list[FileDiff]:
    """List a commit's changes to code, or to tests or prose if it changes no code."""
    top = _weight(commit)
    return [diff for diff in commit.files if diff.hunks and source.path_weight(diff.path) == top]


def copies(repo: Repository, commit: Commit, times: Mapping[str, int]) -> dict[str, bool]:
    """Map each copy to whether it makes the very same change. `times` dates the tips to search."""
    diffs = main_changes(commit)
    tips = [tip for tip, time in times.items() if time > commit.time - _LONGEST_EMBARGO]
    if not tips or not diffs:
        return {}
    paths = [diff.old_path or diff.path for diff in diffs[:_MOST_PATHS]]
    for path in paths[:_MOST_FOLLOWED]:
        if not all(repo.blob_id(tip, path) for tip in tips):
            paths += repo.former_names(commit.id, path)
    span = "".join(f"{tip}\n" for tip in (*tips, f"^{commit.id}")).encode()

    def listed(*words: str) -> list[str]:
        return repo.git.objects(
            "rev-list", "--no-merges", "--stdin", *words, stdin=span
        ).text.split()

    touching = listed("--full-history", "--", *paths)
    naming = listed("-F", f"--grep={commit.id[:7]}")
    others = {other.id: other for other in repo.changes(touching, paths)}
    others |= {id: repo.commit(id) for id in naming}
    own, found = _fingerprint(diffs[:_MOST_PATHS]), {}
    for other in others.values():
        if own and _fingerprint(main_changes(other)) == own:
            found[other.id] = True
        elif _is_adaptation(other, commit):
            found[other.id] = False
    return found


def _weight(commit: Commit) -> float:
    return max((source.path_weight(diff.path) for diff in commit.files if diff.hunks), default=0)


def _fingerprint(diffs: Sequence[FileDiff]) -> list[tuple[str, str]]:
    """Reduce changes to their code. Unlike a patch id, it leaves out paths and context."""
    sides = [(normalized(d.path, d.removed), normalized(d.path, d.added)) for d in diffs]
    return sorted(("".join(old), "".join(new)) for old, new in sides if old != new)


def _is_adaptation(other: Commit, commit: Commit) -> bool:
    """Tell whether a commit names this one or has its subject, and makes a similar change."""
    (own, theirs), ids = (_sources(commit), _sources(other)), (commit.id, other.id)
    is_named = any(id.startswith(name) for id in ids for name in own | theirs) or own & theirs
    if not is_named and not (commit.subject and commit.subject in other.subject):
        return False
    if _weight(other) < _weight(commit):
        return False
    wanted, made = _changed_tokens(commit), _changed_tokens(other)
    shared = len(wanted & made)
    return shared > 0 and (bool(is_named) or shared >= _ALIKE * max(len(wanted), len(made)))


def _sources(commit: Commit) -> set[str]:
    return {"".join(groups).lower() for groups in re.findall(_SOURCE, commit.message)}


def _changed_tokens(commit: Commit) -> set[tuple[bool, str]]:
    """List the tokens that each hunk brings in (True) or takes out (False)."""
    found = set()
    for diff in main_changes(commit):
        for hunk in diff.hunks:
            old, new = (
                {token for line in filter(source.is_code, side) for token in source.tokens(line)}
                for side in (hunk.removed, hunk.added)
            )
            found |= {(token in new, token) for token in old ^ new}
    return found
